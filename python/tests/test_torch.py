import copy
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import weft
import weft.torch

HERE = Path(__file__).parent


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.complex64])
@pytest.mark.parametrize(
    ("of_a", "of_b"),
    [((6, 5), (5, 4)), ((2, 3, 5), (5, 4)), ((3, 5), (2, 5, 4)), ((2, 1, 3, 5), (3, 5, 4)), ((5,), (5, 4))],
)
@pytest.mark.parametrize("transposed", [False, True])
def test_gradients_are_those_of_pytorch(numbers, dtype, of_a, of_b, transposed):
    a, b, bias = (numbers(*shape, dtype=dtype) for shape in (of_a, of_b, (4,)))
    inputs = [x.requires_grad_() for x in (a, b.mT.contiguous().mT if transposed else b, bias)]
    ours, theirs = weft.torch.matmul(*inputs), inputs[0] @ inputs[1] + bias
    grad = numbers(*theirs.shape, dtype=dtype)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, grad) for y in (ours, theirs)), rtol=0, atol=0)


def test_second_derivatives(numbers):
    inputs = [numbers(*shape, dtype=torch.float64).requires_grad_() for shape in ((3, 2), (2,))]
    assert torch.autograd.gradgradcheck(weft.torch.matmul, inputs)


def test_the_operator_keeps_pytorchs_rules(numbers):
    inputs = [numbers(*shape, dtype=torch.float32).requires_grad_() for shape in ((2, 3, 5), (5, 4), (4,))]
    assert set(torch.library.opcheck(torch.ops.weft.matmul.default, (*inputs, "standard")).values()) == {"SUCCESS"}


def mlp(linear, device):
    return torch.nn.Sequential(linear(24, 40, device=device), torch.nn.GELU(), linear(40, 8, False, device))


def step(model, x):
    model.zero_grad()
    result = model(x)
    result.square().sum().backward()
    return [result, *(parameter.grad for parameter in model.parameters())]


@pytest.mark.parametrize("autocast", [False, True])
def test_linear_is_a_drop_in(device, autocast):
    theirs, ours = mlp(torch.nn.Linear, device), mlp(weft.torch.Linear, device)
    ours.load_state_dict(theirs.state_dict())
    x = torch.randn(2, 9, 24, device=device)
    with torch.autocast(device, torch.bfloat16, enabled=autocast):
        results = step(copy.deepcopy(ours), x), step(theirs, x)
    torch.testing.assert_close(*results, **({"rtol": 2e-2, "atol": 2e-2} if autocast else {}))


def test_autocast_overrides_a_precision_for_float32(device):
    layer = weft.torch.Linear(8, 8, bias=False, device=device, precision="fast")
    with torch.autocast(device, torch.bfloat16):
        assert layer(torch.ones(2, 8, device=device)).dtype == torch.bfloat16


def test_a_weights_gradient_needs_no_copy(numbers):
    x, weight = numbers(2, 6, 8), numbers(16, 8).requires_grad_()
    (grad,) = torch.autograd.grad(weft.torch.linear(x, weight), weight, numbers(2, 6, 16))
    assert grad.is_contiguous()


def test_compiles_into_one_graph(device):
    model = mlp(weft.torch.Linear, device)
    compiled = torch.compile(
        model, fullgraph=True, dynamic=True, backend="inductor" if device == "cuda" else "aot_eager"
    )
    for rows in (9, 14):
        x = torch.randn(2, rows, 24, device=device)
        torch.testing.assert_close(step(compiled, x), step(model, x))


def test_shapes_need_no_memory():
    layer = weft.torch.Linear(5, 7, device="meta")
    assert layer(torch.empty(2, 3, 5, device="meta")).shape == (2, 3, 7)
    with pytest.raises(ValueError, match=r"\(2, 4\) and b has shape \(5, 7\)"):
        layer(torch.empty(2, 4, device="meta"))
    with pytest.raises(TypeError, match=r"b has dtype torch\.float32"):
        layer(torch.empty(2, 5, device="meta", dtype=torch.float16))


def test_workspace_comes_from_pytorch(numbers, monkeypatch):
    a, b = numbers(16, 2048), numbers(2048, 16)
    made = []
    new_empty = torch.Tensor.new_empty

    def watched(like, shape, dtype):
        made.append(dtype)
        return new_empty(like, shape, dtype=dtype)

    monkeypatch.setattr(torch.Tensor, "new_empty", watched)
    torch.testing.assert_close(weft.matmul(a, b, split_k=16), (a.float() @ b.float()).half(), rtol=0, atol=0)
    assert made == [torch.float16, torch.uint8]


def test_without_memory_a_kernel_that_needs_none_runs(numbers, monkeypatch):
    a, b, out = (numbers(130, 130, dtype=torch.float32) for _ in range(3))

    def refuse(*arguments, **options):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(torch.Tensor, "new_empty", refuse)
    torch.testing.assert_close(weft.matmul(a, b, out=out), a @ b, rtol=0, atol=0)


@pytest.mark.usefixtures("gpu")
def test_a_training_step_replays_from_a_cuda_graph():
    model = torch.nn.Sequential(weft.torch.Linear(512, 1001), weft.torch.Linear(1001, 512)).cuda()
    reference, x = copy.deepcopy(model), torch.randn(2, 256, 512, device="cuda")
    graphed = torch.cuda.make_graphed_callables(model, (x.clone(),))
    for scale in (1, 2):
        torch.testing.assert_close(step(graphed, scale * x), step(reference, scale * x), rtol=0, atol=0)


def test_two_processes_share_a_model(device, monkeypatch):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    monkeypatch.setenv("PYTHONFAULTHANDLER", "1")
    done = subprocess.run([*torchrun, HERE / "sharded.py"], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "matches one process" in done.stdout

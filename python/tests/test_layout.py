import importlib.metadata
import json
import pickle
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import weft
from weft import Layout, Swizzle

MATRIX = Layout((4, 8), (8, 1))
BLOCK = Layout((2, 2))


def test_version_is_that_of_the_distribution():
    assert weft.__version__ == importlib.metadata.version("weft-gemm")


def test_a_layout_is_a_value():
    assert Layout("(_4, 8) : (8, _1)") == MATRIX == weft.row_major((4, 8)) == pickle.loads(pickle.dumps(MATRIX))
    assert {MATRIX: 1}[Layout([4, 8], [8, 1])] == 1
    assert Layout((4, 8)) != MATRIX
    assert repr(Layout((4, (2, 3)))) == "Layout('(4,(2,3)):(1,(4,8))')"


def test_parts():
    nested = Layout((4, (2, 3)), (2, (1, 8)))
    assert (nested.shape, nested.stride) == ((4, (2, 3)), (2, (1, 8)))
    assert list(nested) == [Layout(4, 2), Layout((2, 3), (1, 8))] == [nested[-2], nested[1]]
    assert (weft.size(nested), weft.size(nested, 1, 1), weft.cosize(nested)) == (24, 3, 24)
    assert (weft.rank(nested), weft.depth(nested), Layout((8,)).shape) == (2, 2, (8,))
    with pytest.raises(IndexError):
        nested[2]


def test_evaluating_and_slicing():
    assert MATRIX(2, 3) == MATRIX((2, 3)) == MATRIX(14) == 19
    assert MATRIX(None, 3) == Layout((4,), (8,))
    identity = weft.make_identity_layout((4, 8))
    assert identity(14) == (2, 3) == weft.idx2crd(14, (4, 8))
    assert Layout(identity.shape, identity.stride) == identity


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (weft.make_layout, (Layout(2, 3), Layout(4, 1)), "(2,4):(3,1)"),
        (weft.select, (MATRIX, 1, 0), "(8,4):(1,8)"),
        (weft.group_modes, (Layout((2, 3, 4)), 0, 2), "((2,3),4):((1,2),6)"),
        (weft.flatten, (Layout((2, (3, 4))),), "(2,3,4):(1,2,6)"),
        (weft.filter, (Layout((2, 3, 4), (1, 0, 2)),), "8:1"),
        (weft.coalesce, (Layout((2, (1, 6)), (1, (6, 2))),), "12:1"),
        (weft.coalesce, (Layout((2, (2, 3))), (1, 1)), "(2,6):(1,2)"),
        (weft.composition, (Layout((6, 2), (8, 2)), Layout((4, 3), (3, 1))), "((2,2),3):((24,2),8)"),
        (weft.composition, (MATRIX, (Layout(2, 2), None)), "(2,8):(16,1)"),
        (weft.complement, (Layout(4, 2), 24), "(2,3):(1,8)"),
        (weft.logical_divide, (MATRIX, (2, 4)), "((2,2),(4,2)):((8,16),(1,4))"),
        (weft.zipped_divide, (MATRIX, (2, 4)), "((2,4),(2,2)):((8,1),(16,4))"),
        (weft.tiled_divide, (MATRIX, (2, 4)), "((2,4),2,2):((8,1),16,4)"),
        (weft.flat_divide, (MATRIX, (2, 4)), "(2,4,2,2):(8,1,16,4)"),
        (weft.logical_product, (BLOCK, Layout((3, 5))), "((2,2),(3,5)):((1,2),(4,12))"),
        (weft.zipped_product, (BLOCK, Layout((3, 5))), "((2,2),(3,5)):((1,2),(4,12))"),
        (weft.tiled_product, (BLOCK, Layout((3, 5))), "((2,2),3,5):((1,2),4,12)"),
        (weft.flat_product, (BLOCK, Layout((3, 5))), "(2,2,3,5):(1,2,4,12)"),
        (weft.blocked_product, (BLOCK, (3, 5)), "((2,3),(2,5)):((1,4),(2,12))"),
        (weft.raked_product, (BLOCK, (3, 5)), "((3,2),(5,2)):((4,1),(12,2))"),
        (weft.tile_to_shape, (BLOCK, (6, 10)), "((2,3),(2,5)):((1,4),(2,12))"),
        (weft.right_inverse, (MATRIX,), "(8,4):(4,1)"),
        (weft.left_inverse, (MATRIX,), "(8,4):(4,1)"),
        (weft.upcast, (MATRIX, 2), "(4,4):(4,1)"),
        (weft.downcast, (MATRIX, 2), "(4,16):(16,1)"),
    ],
)
def test_the_algebra(function, arguments, expected):
    assert function(*arguments) == Layout(expected)


def test_tuples_are_regrouped_as_tuples():
    assert (weft.flatten((2, (3, 4))), weft.get((2, (3, 4)), 1, 0)) == ((2, 3, 4), 3)


def test_swizzles():
    swizzle, plain = Swizzle(3, 3, 3), weft.row_major((8, 64))
    swizzled = weft.composition(swizzle, plain)
    assert (swizzled.swizzle, plain.swizzle, swizzled.shape) == (swizzle, None, (8, 64))
    assert swizzled(3, 1) == swizzle(plain(3, 1)) == 193 ^ 24
    assert swizzled(3, None).offset == 192


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: Layout((4, 8), (1, 2, 3)), weft.Error, "not congruent"),
        (lambda: Layout("(4,8):(1;4)"), weft.Error, "column 9: expected ',' or"),
        (lambda: Layout((4, 2.5)), TypeError, "2.5 is a float"),
        (lambda: Layout(2**64), weft.Error, "^overflow"),
        (lambda: Layout((4, -1)), weft.Error, "negative"),
        (lambda: Swizzle(3, 0, 1), weft.Error, "Swizzle<3,0,1> needs"),
        (lambda: weft.complement(Layout((4, 2), (1, 3))), ValueError, "^the layout overlaps itself"),
        (lambda: weft.cosize((4, 8)), weft.Error, "^cosize needs a layout"),
        (lambda: weft.atom("mma.m1n1"), weft.Error, "mma.m1n1"),
        (lambda: weft.atom("ldmatrix.x4.trans", threads=(8, 4)), weft.Error, "both threads and values"),
    ],
)
def test_refusals_give_the_reason(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def numbers_in(svg):
    return {text for node in ElementTree.fromstring(svg).iter() for text in (node.text or "").split()}


def test_pictures():
    assert {str(offset) for offset in range(32)} <= numbers_in(MATRIX._repr_svg_())
    assert Layout((4096, 4096))._repr_svg_() is None
    tiles = weft.show(MATRIX, (2, 4))
    assert "in tiles of <2:1,4:1>" in str(tiles)
    assert tiles._repr_svg_() != weft.show(MATRIX).svg


def test_explain_ends_in_the_result_or_the_refusal():
    assert weft.explain(weft.complement, Layout(4, 2), 24).endswith("Result: (2,3):(1,8)\n")
    assert "error: the layout overlaps" in weft.explain(weft.complement, Layout((4, 2), (1, 3)))


def test_atoms():
    mma = weft.atom("mma.m16n8k16.bf16")
    assert mma.name in weft.atoms()
    assert mma.operands["C"].shape == (16, 8)
    assert mma.operands["C"].thread_values(5, 0) == 1 + 2 * 16  # lane 5 holds row 1, column 2
    assert "<svg" in mma._repr_svg_()
    assert weft.atom("mma.m16n8k16.bf16", arrangement=(2, 2)).operands["C"].shape == (32, 16)
    assert list(weft.atom("ldmatrix.x4.trans", mma=mma.name, operand="A").operands) == ["S", "D"]


def test_bank_conflicts_and_their_cure():
    tile = weft.row_major((8, 64))
    conflicts = weft.bank_conflicts(tile, weft.matrix_access())
    assert (conflicts.ways, conflicts.smallest_swizzle) == (8, Swizzle(3, 3, 3))
    assert "8-way conflict" in str(conflicts)
    assert weft.bank_conflicts(weft.composition(conflicts.smallest_swizzle, tile), weft.matrix_access()).conflict_free


def test_coalescing():
    tile = weft.row_major((32, 32))
    assert (weft.coalescing(tile).sectors, weft.coalescing(tile, weft.Access(along=1)).sectors) == (32, 4)


ROOT = Path(__file__).parents[2]


def test_the_notebook_runs():
    cells = json.loads((ROOT / "python/examples/layouts.ipynb").read_text())["cells"]
    names = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["mended"].swizzle == Swizzle(3, 3, 3)


def test_the_manual_is_right_about_layouts():
    import doctest

    sessions = re.findall(r"```pycon\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest("".join(sessions), {}, "", "", 0))
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.skipif(weft.backend is not None, reason="is about a build without CUDA")
def test_matmul_says_that_it_needs_cuda():
    with pytest.raises(RuntimeError, match="built without CUDA"):
        weft.matmul(None, None)

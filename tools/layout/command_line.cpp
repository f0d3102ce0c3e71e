#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <fstream>

#include "access_report.hpp"
#include "atoms.hpp"
#include "evaluate.hpp"
#include "explain.hpp"
#include "figures.hpp"

namespace weft::explorer {
namespace {

constexpr const char* notation = R"(Notation:
  layout   shape:stride, nested alike       (4,(2,3)):(2,(1,8))
  tiler    a layout, or one for each mode   <2:1,4:2>    (2,4)
  swizzle  counts elements                  Sw<3,3,3> o (8,64):(64,1)
  calls    nest                             coalesce(composition(20:2, (5,4):(4,1)))
CuTe's printed forms are read too. Quote each expression for the shell.

Exit status: 0; 1 if an expression is refused; 2 for a wrong command line.)";

std::string function_list() {
  std::string text = "Functions:\n";
  for (const Function& function : functions()) {
    text += "  " + std::string(function.name) + "(" + std::string(function.parameters) + ")\n";
  }
  return text + '\n' + notation;
}

class Program {
 public:
  explicit Program(const Terminal& terminal) : terminal_(terminal) {
    app_.require_subcommand(0, 1)->footer(notation);
    add_eval();
    add_show();
    add_explain();
    add_atom();
    add_banks();
    add_coalescing();
  }

  int run(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
      if (app_.get_subcommands().empty()) {
        terminal_.err << app_.help();
        return exit_usage;
      }
    } catch (const CLI::ParseError& error) {
      return app_.exit(error, terminal_.out, terminal_.err) == 0 ? 0 : exit_usage;
    } catch (const Error& error) {
      report(error);
    }
    if (!terminal_.out.flush()) report(Error("cannot write the output"));
    return status_;
  }

 private:
  void report(const Error& error) {
    status_ = exit_refused;
    terminal_.out.flush();
    terminal_.err << "error: " << error.what() << '\n';
    if (const auto* syntax = dynamic_cast<const SyntaxError*>(&error)) point_at(syntax->column());
  }

  void point_at(int column) {
    constexpr int context = 60;
    const int first = std::max(0, column - 1 - context);
    std::string excerpt = source_.substr(first, 2 * static_cast<size_t>(context));
    std::ranges::replace_if(excerpt, [](unsigned char c) { return std::isprint(c) == 0; }, ' ');
    terminal_.err << "  " << excerpt << "\n  " << std::string(column - 1 - first, ' ') << "^\n";
  }

  // Keeps the text, for pointing into it.
  Expression read(const std::string& text) { return parse(source_ = text); }

  Operand read_layout(const std::string& text) {
    value::Context c;
    return evaluate_layout(c, read(text));
  }

  std::optional<value::Tree> read_plain_layout(const std::string& text) {
    if (text.empty()) return std::nullopt;
    value::Context c;
    return Call(c, "this option", {read_layout(text)}).layout(0);
  }

  void add_eval() {
    CLI::App* command = app_.add_subcommand("eval", "Print the value of each expression, or 'error: reason'");
    command->add_option("expression", expressions_, "With none, each line of standard input is one");
    command->footer(function_list())->callback([this] {
      for (const std::string& text : expressions_) evaluate_line(text, true);
      for (std::string line; expressions_.empty() && next_line(line);) {
        if (line.find_first_not_of(" \t\r\f\v") != std::string::npos) evaluate_line(line, false);
      }
    });
  }

  // Keeps only enough of an endless line for the parser to refuse it.
  bool next_line(std::string& line) {
    line.clear();
    for (char c = 0; terminal_.in.get(c) && c != '\n';) {
      if (line.size() <= max_expression_length) line += c;
    }
    if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);  // the byte-order mark that Windows editors write
    return !line.empty() || terminal_.in.good();
  }

  // Answers and errors both go to standard output, so that its lines match the input's.
  void evaluate_line(const std::string& text, bool with_caret) {
    try {
      terminal_.out << to_string(evaluate(source_ = text)) << '\n';
    } catch (const Error& error) {
      status_ = exit_refused;
      terminal_.out << "error: " << error.what() << '\n' << std::flush;
      if (const auto* syntax = dynamic_cast<const SyntaxError*>(&error); syntax != nullptr && with_caret) {
        point_at(syntax->column());
      }
    }
  }

  void add_picture_options(CLI::App* command) {
    command->add_flag("--svg", svg_, "Write an SVG picture, in place of text");
    command->add_option("-o,--output", output_, "Write to this file")->type_name("FILE");
    command->add_option("--color,--colour", colour_, "auto means on a terminal, unless NO_COLOR is set")
        ->check(CLI::IsMember({"auto", "always", "never"}))
        ->capture_default_str();
  }

  void write(const std::vector<Figure>& figures) {
    const bool coloured = colour_ == "always" || (colour_ == "auto" && terminal_.wants_colour && output_.empty());
    const std::string text = render(figures, svg_ ? Format::svg : coloured ? Format::coloured : Format::plain);
    if (output_.empty()) {
      terminal_.out << text;
    } else if (!(std::ofstream(output_) << text << std::flush)) {
      throw Error("cannot write %s: %s", output_.c_str(), std::generic_category().message(errno).c_str());
    }
  }

  void add_show() {
    CLI::App* command = app_.add_subcommand("show", "Draw a layout's values as a grid, of any rank");
    command->add_option("expression", expression_, "A layout, or a shape for its column-major layout")->required();
    command->add_flag("--result", as_result_, "Draw a divide's own modes, not the tiles on the layout that it divides");
    command->add_option("--title", title_, "A title, in place of the layout's notation");
    add_picture_options(command);
    command->callback([this] {
      Figure figure = show(read(expression_), as_result_);
      if (!title_.empty()) figure.title = title_;
      write({figure});
    });
  }

  void add_explain() {
    CLI::App* command = app_.add_subcommand("explain", "Show the steps of an operation, and where one fails");
    command->add_option("expression", expression_, "A call to composition, complement, a divide or a product")
        ->required();
    command->callback([this] { explain(read(expression_), terminal_.out); });
  }

  void add_atom() {
    CLI::App* command = app_.add_subcommand("atom", "Show which thread and value holds each element of an atom");
    CLI::Option* name = command->add_option("name", atom_, "As listed, or enough parts of that: mma.m16n8k16.bf16");
    command->add_flag("--list", list_, "List the atoms, with their C++ types")->excludes(name);
    command->add_option("--operand", operand_, "A, B or C of an MMA; S or D of a copy; with --mma, which it copies");
    command->add_option("--arrangement", arrangement_, "Tile an MMA: the number of the atom at each (m,n), as (2,2)");
    CLI::Option* threads =
        command->add_option("--threads", threads_, "Tile a copy: the thread at each place, as (16,2):(2,1)");
    CLI::Option* values = command->add_option("--values", values_, "and the block that each thread takes, as (1,8)");
    threads->needs(values);
    values->needs(threads);
    command->add_option("--mma", mma_, "Tile a copy to match an operand of this MMA")->excludes(threads);
    add_picture_options(command);
    command->callback([this] { list_ ? list_atoms() : draw_atom(); });
  }

  void list_atoms() {
    for (const Atom& atom : atoms()) {
      terminal_.out << std::left << std::setw(60) << atom.name << (atom.type.empty() ? "(layouts only)" : atom.type)
                    << '\n';
    }
  }

  void draw_atom() {
    if (atom_.empty()) throw CLI::RequiredError("A name or --list");
    const Atom& atom = find_atom(atom_);
    const Tiling tiling = {read_plain_layout(arrangement_), read_plain_layout(threads_), read_plain_layout(values_),
                           mma_.empty() ? nullptr : &find_atom(mma_), operand_};
    std::vector<Figure> figures = {{atom.name}};
    for (const AtomOperand& operand : tiled_operands(atom, tiling)) figures.push_back(draw_operand(operand));
    write(figures);
  }

  CLI::App* add_access_command(const std::string& name, const std::string& description) {
    CLI::App* command = app_.add_subcommand(name, description);
    command->add_option("layout", expression_, "From coordinates to offsets, in elements")->required();
    command->add_option("--bytes", bytes_, "Bytes in an element [4; 2 for ldmatrix]")
        ->check(CLI::IsMember({1, 2, 4, 8, 16}));
    command->add_option("--access", access_, "vector and ldmatrix move 16 bytes a thread; stmatrix is as ldmatrix")
        ->check(CLI::IsMember({"scalar", "vector", "ldmatrix", "stmatrix"}))
        ->capture_default_str();
    command->add_option("--vector", vector_, "Elements that a thread moves at once, if not those of --access")
        ->check(CLI::IsMember({1, 2, 4, 8, 16}));
    CLI::Option* along =
        command
            ->add_option("--along", along_,
                         "The mode that consecutive threads walk down [0; for ldmatrix, the strided one]")
            ->check(CLI::Range(0, value::Tree::max_leaves));
    command->add_option("--tv", threads_, "Or any pattern: a layout from (thread, value) to an index of the layout")
        ->excludes(along);
    command->add_option("--origin", origin_, "Elements from a 128-byte boundary to offset 0")
        ->check(CLI::NonNegativeNumber);
    return command;
  }

  AccessPattern pattern(int64_t max_threads) {
    const bool matrix = access_.ends_with("matrix");
    Access access = matrix ? matrix_access(bytes_ == 0 ? 2 : bytes_) : Access{bytes_ == 0 ? 4 : bytes_};
    if (matrix && vector_ != 0) throw CLI::ValidationError("--vector", access_ + " always moves rows of 16 bytes");
    if (access_ == "vector") access.vector = 16 / access.element_bytes;
    if (vector_ != 0) access.vector = vector_;
    if (along_ >= 0) access.along = along_;
    access.origin = origin_;
    const value::Swizzled layout = read_layout(expression_).value;
    const std::optional<value::Tree> thread_values = read_plain_layout(threads_);
    return thread_values ? AccessPattern(layout, *thread_values, access) : AccessPattern(layout, access, max_threads);
  }

  void add_banks() {
    add_access_command("banks", "Count shared-memory bank conflicts, and find the smallest swizzle that removes them")
        ->callback([this] { report_banks(pattern(INT64_MAX), terminal_.out); });
  }

  void add_coalescing() {
    add_access_command("coalescing", "Count the sectors that a warp's access to global memory touches")
        ->callback([this] { report_coalescing(pattern(AccessPattern::warp_size), terminal_.out); });
  }

  const Terminal& terminal_;
  CLI::App app_{"Evaluates, draws and explains layouts. Each command has its own --help.", "weft-layout"};
  int status_ = 0;
  std::string source_;

  std::vector<std::string> expressions_;
  std::string expression_, title_, output_, colour_ = "auto";
  std::string atom_, operand_, arrangement_, threads_, values_, mma_;
  std::string access_ = "scalar";
  bool svg_ = false, as_result_ = false, list_ = false;
  int bytes_ = 0, vector_ = 0, along_ = -1;
  int64_t origin_ = 0;
};

}  // namespace

int run(int argc, const char* const* argv, const Terminal& terminal) { return Program(terminal).run(argc, argv); }

}  // namespace weft::explorer

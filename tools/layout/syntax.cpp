#include "syntax.hpp"

#include <cctype>
#include <charconv>

namespace weft::explorer {
namespace {

using Kind = Expression::Kind;

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Expression whole() {
    Expression result = chain();
    skip_spaces();
    if (at_ < text_.size()) expected("the end of the expression");
    return result;
  }

 private:
  [[nodiscard]] char ahead(size_t count = 0) const { return at_ + count < text_.size() ? text_[at_ + count] : '\0'; }
  [[nodiscard]] int column() const { return static_cast<int>(at_) + 1; }

  void skip_spaces() {
    while (std::isspace(static_cast<unsigned char>(ahead())) != 0) ++at_;
  }

  bool accept(char c) {
    skip_spaces();
    if (ahead() != c) return false;
    ++at_;
    return true;
  }

  [[noreturn]] void expected(const std::string& what) const {
    const bool printable = std::isprint(static_cast<unsigned char>(ahead())) != 0;
    const std::string found = at_ >= text_.size() ? "the end"
                              : printable         ? std::string{'\'', ahead(), '\''}
                                                  : "byte " + std::to_string(static_cast<unsigned char>(ahead()));
    throw SyntaxError(column(), "expected " + what + ", but found " + found);
  }

  // CuTe prints a swizzled pointer with no "o": Sw<3,4,3>_smem_ptr[16b](...).
  bool accept_join() { return accept('o') || (ahead() == '_' && is_letter(ahead(1)) && accept('_')); }

  Expression chain() {
    Expression first = term();
    if (!accept_join()) return first;
    Expression result = {Kind::chain, first.column};
    result.parts.push_back(std::move(first));
    do {
      result.parts.push_back(term());
    } while (accept_join());
    return result;
  }

  Expression term() {
    Expression shape = primary();
    if (!accept(':')) return shape;
    Expression result = {Kind::layout, shape.column};
    result.parts.push_back(std::move(shape));
    result.parts.push_back(primary());
    return result;
  }

  Expression primary() {
    skip_spaces();
    Expression result = {Kind::integer, column()};
    if (ahead() == '(' || ahead() == '<') {
      result.kind = ahead() == '(' ? Kind::tuple : Kind::tiler;
      result.parts = list();
    } else if (is_letter(ahead())) {
      named(result);
    } else if (accept('_') && !is_digit(ahead()) && ahead() != '-') {
      result.kind = Kind::underscore;
    } else {
      result.number = integer("an integer, '_', '(', '<' or a name");
      if (accept('@')) result.axis = axis();
    }
    return result;
  }

  int64_t integer(const char* what) {
    skip_spaces();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), number);
    if (error == std::errc::invalid_argument) expected(what);
    if (error != std::errc{} || number == INT64_MIN) {
      throw SyntaxError(column(), "overflow: this integer is past the limit of 2^63 - 1");
    }
    at_ = end - text_.data();
    return number;
  }

  int axis() {
    const int start = column();
    const int64_t number = integer("an axis");
    if (number < 0 || number >= max_axes) {
      throw SyntaxError(start, "an axis must be from 0 to the limit of " + std::to_string(max_axes - 1));
    }
    return static_cast<int>(number) + 1;
  }

  void named(Expression& result) {
    while (is_letter(ahead()) || is_digit(ahead()) || ahead() == '_') result.name += text_[at_++];
    if (result.name.ends_with("ptr") && accept('[')) {
      result.kind = Kind::pointer;
      result.number = integer("the bits in an element");
      while (ahead() != ')' && at_ < text_.size()) ++at_;  // the address means nothing here
      if (!accept(')')) expected("')' after the pointer's address");
      return;
    }
    skip_spaces();
    if (ahead() != '(' && ahead() != '<') expected("'(' after the name '" + result.name.substr(0, 40) + "'");
    result.kind = Kind::call;
    result.parts = list();
  }

  std::vector<Expression> list() {
    if (++depth_ > max_nesting) {
      throw SyntaxError(column(), "brackets nest deeper than the limit of " + std::to_string(max_nesting));
    }
    const char close = text_[at_++] == '(' ? ')' : '>';
    std::vector<Expression> parts;
    do {
      parts.push_back(chain());
    } while (accept(','));
    if (!accept(close)) expected(std::string("',' or '") + close + "'");
    --depth_;
    return parts;
  }

  static constexpr int max_axes = 64;

  std::string_view text_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Expression parse(std::string_view text) {
  if (text.size() > max_expression_length) {
    throw Error("the expression is longer than the limit of %zu characters", max_expression_length);
  }
  return Parser(text).whole();
}

}  // namespace weft::explorer

#pragma once

#include <gmock/gmock.h>

#include <layout/error.hpp>

namespace weft::test {

// Matches a function that throws a weft::Error whose message contains every one of `parts`.
template <class... Parts>
auto refused_with(Parts... parts) {
  return testing::ThrowsMessage<Error>(testing::AllOf(testing::HasSubstr(parts)...));
}

}  // namespace weft::test

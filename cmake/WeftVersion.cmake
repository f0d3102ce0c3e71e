# Sets weft_version from the header that states it.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/../include/layout/version.hpp" weft_version REGEX "^#define WEFT_VERSION_")
list(TRANSFORM weft_version REPLACE "^.* " "")
list(JOIN weft_version . weft_version)

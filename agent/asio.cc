// Asio's own code, compiled once and not in every file that uses it.
#include <asio/impl/src.hpp>

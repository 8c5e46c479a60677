// All of Cairn's interface, for C++17 and later. To format a Trace with fmt or std::format, include
// <cairn/format.hpp> too: those libraries' headers are too large to bring in unasked.
#ifndef CAIRN_CAIRN_HPP
#define CAIRN_CAIRN_HPP

#include <cairn/assert.hpp>
#include <cairn/cairn.h>
#include <cairn/crash.hpp>
#include <cairn/frame.hpp>
#include <cairn/style.hpp>
#include <cairn/trace.hpp>

#endif

#if defined(FMT_VERSION) || defined(_GLIBCXX_FORMAT) || defined(_LIBCPP_FORMAT)
#include <cairn/format.hpp>
#endif

// All of Cairn's interface, for C++17 and later.
#ifndef CAIRN_CAIRN_HPP
#define CAIRN_CAIRN_HPP

#include <cairn/cairn.h>
#include <cairn/frame.hpp>
#include <cairn/trace.hpp>

#endif

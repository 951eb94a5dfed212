#pragma once

#include "kernels/dense/block.hpp"

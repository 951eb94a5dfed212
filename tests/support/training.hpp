#pragma once

#include "tests/support/program.hpp"

namespace infogeo::test {

/// A small corpus, c.h5, and command lines that train on it.
class Training : public InScratchFolder {
 protected:
  void SetUp() override;

  /// Large steps, so that the lazy decay is folded in several times.
  static std::string train(const std::string& flags);
  /// The flags, and -o m.h5 unless they name an output.
  static std::string with_output(const std::string& flags) {
    return (flags.find("-o ") == std::string::npos ? "-o m.h5 " : "") + flags;
  }
  static std::string endless(const std::string& flags) {
    return train("--epochs 100000 " + with_output(flags));
  }

  static void expect_same_model(const std::string& a, const std::string& b);

  /// m.h5 is an unfinished checkpoint of `endless` that goes on to the bits of an uninterrupted run.
  static void expect_resumable(const std::string& stop_reason);
};

/// Goes before a command, to plant one of the faults of faults.cpp in it.
std::string with_fault(const std::string& fault, int after_calls = 0);

/// Goes before a command, to give its node that many emulated GPUs.
std::string with_gpus(int count);

}  // namespace infogeo::test

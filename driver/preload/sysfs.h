// The names under which an HFI appears: its device node and its sysfs files. None of them exists on
// any disk. Other units are hidden, so that a program never reaches a real one by mistake.
// The folders cannot be listed.
#pragma once

#include <cstdint>

namespace hfisim::preload {

enum class Entry { kNotOurs, kMissing, kDevice, kFolder, kFile };

[[nodiscard]] Entry look_up(const char* path);

/// A descriptor from which a kFile's text can be read.
[[nodiscard]] int open_file(const char* path, int flags);

/// The path that a glob pattern which mentions an HFI would find, or null.
[[nodiscard]] const char* match(const char* pattern);

/// Each context has a NIC to itself, and the files describe the one that was opened last.
void show_port(std::uint32_t lid, std::uint32_t mtu_bytes);

}  // namespace hfisim::preload

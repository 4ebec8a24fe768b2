#include "hfisim/driver/kernel/tid_table.h"

#include <algorithm>
#include <bit>
#include <cerrno>

#include "hfisim/base/errors.h"
#include "hfisim/base/layout/receive_registers.h"

namespace hfisim {

TidTable::TidTable(Chip& chip, BusMap& bus, const HfiConfig& config, std::uint32_t context,
                   std::uint32_t first_entry)
    : chip_(chip), bus_(bus), config_(config), context_(context), first_entry_(first_entry) {
  for (std::uint32_t entry = 0; entry < config.expected_entries; ++entry) toggle(entry);
}

bool TidTable::is_free(std::uint32_t entry) const {
  return (free_bits_[entry / kWordBits] >> entry % kWordBits & 1) != 0;
}

void TidTable::toggle(std::uint32_t entry) {
  free_bits_[entry / kWordBits] ^= std::uint64_t{1} << entry % kWordBits;
}

std::uint32_t TidTable::choose_entry(std::optional<std::uint32_t> previous) const {
  if (previous && *previous % 2 == 0 && is_free(*previous + 1)) return *previous + 1;
  constexpr std::uint64_t kEvenBits = 0x5555'5555'5555'5555;
  std::optional<std::uint32_t> lone;
  for (std::uint32_t word = 0; word < free_bits_.size(); ++word) {
    const std::uint64_t bits = free_bits_[word];
    const std::uint64_t pairs = bits & bits >> 1 & kEvenBits;
    if (pairs != 0) return word * kWordBits + std::countr_zero(pairs);
    if (bits != 0 && !lone) lone = word * kWordBits + std::countr_zero(bits);
  }
  return lone.value();
}

TidUpdate TidTable::update(Bytes pages, std::span<std::uint32_t> tidinfo) {
  ensure(reinterpret_cast<std::uintptr_t>(pages.data()) % kPageBytes == 0 &&
             pages.size() % kPageBytes == 0,
         "only whole pages are registered");
  TidUpdate done;
  std::size_t runs_begun = 0;
  std::uint32_t pages_left_in_run = 0;
  std::optional<std::uint32_t> entry;
  // TidUpdate cannot count past 4 GiB.
  pages = pages.first(std::min<std::size_t>(pages.size(), 2048 * std::size_t{kMiB}));
  while (!pages.empty() && done.tids < tidinfo.size() && in_use_ < config_.expected_entries) {
    if (pages_left_in_run == 0) {
      pages_left_in_run = config_.page_runs[runs_begun++ % config_.page_runs.size()];
    }
    const auto pages_left = static_cast<std::uint32_t>(pages.size() / kPageBytes);
    const std::uint32_t piece_pages =
        std::bit_floor(std::min({pages_left_in_run, pages_left, tidinfo::kMaxPages}));
    const std::uint32_t piece_bytes = piece_pages * kPageBytes;

    entry = choose_entry(entry);
    toggle(*entry);
    ++in_use_;
    if (*entry >= addresses_.size()) addresses_.resize(*entry + 1);
    addresses_[*entry] = bus_.pin(pages.first(piece_bytes), context_);
    chip_.write(reg::rcvarray(first_entry_ + *entry),
                rcvarray::entry(addresses_[*entry], piece_bytes));

    tidinfo[done.tids++] =
        tidinfo::word(*entry / 2, *entry % 2 == 0 ? tidinfo::kEven : tidinfo::kOdd, piece_pages);
    done.length_bytes += piece_bytes;
    pages = pages.subspan(piece_bytes);
    pages_left_in_run -= piece_pages;
  }
  return done;
}

int TidTable::free(std::span<const std::uint32_t> tidinfo) {
  to_unmap_.clear();
  for (const std::uint32_t word : tidinfo) {
    const std::uint32_t control = tidinfo::TidCtrl::get(word);
    const std::uint32_t entry = 2 * tidinfo::Tid::get(word) + (control == tidinfo::kOdd ? 1 : 0);
    const bool names_one_entry = control == tidinfo::kEven || control == tidinfo::kOdd;
    if (!names_one_entry || entry >= config_.expected_entries || is_free(entry)) break;
    chip_.write(reg::rcvarray(first_entry_ + entry), rcvarray::kInvalidate);
    toggle(entry);
    --in_use_;
    to_unmap_.push_back(addresses_[entry]);
  }
  // The read orders the invalidations, and every payload that got in before them, ahead of the
  // unmapping.
  if (!to_unmap_.empty()) chip_.read(reg::user(context_, reg::kRcvHdrTail));
  for (const BusAddress address : to_unmap_) bus_.unmap(address);
  return to_unmap_.size() == tidinfo.size() ? 0 : EINVAL;
}

}  // namespace hfisim

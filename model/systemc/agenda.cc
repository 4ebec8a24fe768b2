#include "hfisim/model/systemc/agenda.h"

#include <algorithm>
#include <stdexcept>
#include <systemc>
#include <utility>

#include "hfisim/model/systemc/simulation.h"

namespace hfisim {
namespace {

using namespace sc_core;

Instant systemc_now() { return Instant{Duration{sc_time_stamp().value()}}; }

}  // namespace

Agenda::Agenda() : outer_(current_), turn_(std::make_unique<sc_event>()) {
  if (sc_time(1, SC_PS).value() != 1) {
    throw std::logic_error("hfisim's modules need SystemC's default time resolution of 1 ps");
  }
  sc_spawn_options options;
  options.spawn_method();
  options.dont_initialize();
  options.set_sensitivity(turn_.get());
  sc_spawn([turn = std::function([this] { take_turn(); })] { Simulation::call_guarded(turn); },
           sc_gen_unique_name("agenda"), &options);
  current_ = this;
}

Agenda::~Agenda() { current_ = outer_; }

Instant Agenda::now_between_turns() const { return std::max(now_, systemc_now()); }

void Agenda::post(Notice& notice, Instant at) {
  ++notice.postings;
  if (!has_turn_) ask_for_turn(at);
  if (at <= now()) return next_round_.push_back(notice.client);

  std::size_t hole = later_.size();
  later_.emplace_back();
  for (; hole > 0 && at < later_[(hole - 1) / 2].at; hole = (hole - 1) / 2) {
    later_[hole] = later_[(hole - 1) / 2];
  }
  later_[hole] = {at, &notice, notice.postings};
}

// Written out, since std::pop_heap() would leave the order of ties to the library.
void Agenda::remove_earliest() {
  const std::size_t size = later_.size() - 1;
  const Entry& last = later_.back();
  std::size_t hole = 0;
  for (std::size_t child = 1; child < size; child = 2 * hole + 1) {
    child += later_[child + 1].at < later_[child].at ? 1 : 0;
    if (last.at <= later_[child].at) break;
    later_[std::exchange(hole, child)] = later_[child];
  }
  later_[hole] = last;
  later_.pop_back();
}

void Agenda::start(Client& client) {
  if (!has_turn_) ask_for_turn(now());
  round_.push_back(&client);
}

void Agenda::forget(const Client& client) {
  for (Entry& entry : later_) {
    if (entry.notice != nullptr && entry.notice->client == &client) entry.notice = nullptr;
  }
  std::erase(next_round_, &client);
  std::ranges::replace(round_, &client, nullptr);
}

void Agenda::ask_for_turn(Instant at) {
  turn_->notify(sc_time::from_value((std::max(at, now()) - systemc_now()).count()));
}

void Agenda::resume(sc_event& thread) {
  yields_ = true;
  if (relays_) {
    resumed_.push(&thread);
  } else {
    thread.notify();
  }
}

void Agenda::suspend(const sc_event& thread) {
  // The method is due in the next delta cycle, and takes over wherever this stops.
  if (relays_ && has_turn_ && now_ < horizon_ && resumed_.empty()) {
    Simulation::call_guarded(carry_on_);
  }
  if (!resumed_.empty() && resumed_.front() == &thread && !Simulation::has_ended()) {
    resumed_.pop();
    return;
  }
  leave();
  wait();
}

void Agenda::leave() {
  if (!resumed_.empty() && !Simulation::has_ended()) resumed_.pop()->notify();
}

void Agenda::take_turn() {
  now_ = now();
  has_turn_ = true;
  has_turn_ = run_rounds();
  if (!has_turn_) return;
  turn_->notify(SC_ZERO_TIME);
  leave();
}

bool Agenda::run_rounds() {
  while (!round_.empty() || gather_round()) {
    for (std::size_t next = 0; next < round_.size();) {  // it may grow meanwhile
      if (Client* client = round_[next++]) client->on_due();
    }
    round_.clear();
    if (std::exchange(yields_, false) || now_ >= horizon_) return true;
  }
  return false;
}

bool Agenda::gather_round() {
  if (!next_round_.empty()) {
    round_.swap(next_round_);
    std::ranges::reverse(round_);  // as SystemC takes the notifications of a delta cycle
    return true;
  }
  while (!later_.empty() && !later_.front().is_live()) remove_earliest();
  if (later_.empty()) return false;
  const Instant at = later_.front().at;
  if (at > now_ && at >= horizon_) {
    ask_for_turn(at);
    return false;
  }
  now_ = at;
  do {
    if (later_.front().is_live()) round_.push_back(later_.front().notice->client);
    remove_earliest();
  } while (!later_.empty() && later_.front().at == at);
  return true;
}

}  // namespace hfisim

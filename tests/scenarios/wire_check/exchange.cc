#include "tests/scenarios/wire_check/exchange.h"

#include <fstream>
#include <map>
#include <stdexcept>

#include <nlohmann/json.hpp>

#include "hfisim/base/errors.h"

namespace hfisim::wire_check {
namespace {

void append_hex(std::vector<std::uint8_t>& bytes, const std::string& hex) {
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoi(hex.substr(at, 2), nullptr, 16)));
  }
}

Step read_step(const nlohmann::json& line) {
  Step step;
  step.src = line["dir"] == "A>B" ? 0 : 1;
  step.dst = 1 - step.src;
  step.us = line["us"];
  append_hex(step.bytes, line["hdr"]);
  append_hex(step.bytes, line.value("payload", ""));
  // The capture leaves long payloads out. These bytes depend on their place in the message.
  const std::size_t size = kHeaderBytes + line["len"].get<std::size_t>();
  for (std::uint32_t offset = step.get<field::MessageOffset>(); step.bytes.size() < size;) {
    step.bytes.push_back(static_cast<std::uint8_t>(offset++ % 251));
  }
  return step;
}

const std::map<std::string, std::vector<Step>>& capture() {
  static const auto all = [] {
    std::map<std::string, std::vector<Step>> read;
    std::map<std::string, std::size_t> drops;
    std::ifstream file(HFISIM_TEST_DATA "/libpsm2-capture.jsonl");
    for (std::string text; std::getline(file, text);) {
      const auto line = nlohmann::json::parse(text);
      std::vector<Step>& steps = read[line["scenario"]];
      steps.push_back(read_step(line));
      steps.back().id = steps.size();
      if (line.contains("dropped")) steps.back().drop(drops[line["scenario"]]++);
    }
    return read;
  }();
  return all;
}

}  // namespace

Step& Step::resize_payload(std::uint32_t length) {
  bytes.resize(kHeaderBytes + length);
  return set<lrh::PktLen>(lrh::length_dwords(length));
}

Step& Step::drop(std::size_t by_rule) {
  passed.reset();
  rule = by_rule;
  return *this;
}

Step Step::copy() const {
  Step step = repeat();
  step.id = id;
  step.sent = false;
  return step;
}

Step Step::forgery() const {
  Step step = copy();
  step.id = 0;
  step.passed = Condition::kTampered;
  return step;
}

Step Step::repeat() const {
  Step step = *this;
  step.id += 1000;
  step.passed = Condition::kIntact;
  step.rule.reset();
  step.altered.reset();
  return step;
}

Exchange::Exchange(const std::string& scenario) : steps(capture().at(scenario)) {}

std::vector<std::string> Exchange::scenarios() {
  std::vector<std::string> names;
  for (const auto& [name, steps] : capture()) names.push_back(name);
  return names;
}

Step& Exchange::at(Opcode opcode, std::size_t nth) {
  for (Step& step : steps) {
    if (step.psm().opcode() == opcode && nth-- == 0) return step;
  }
  throw std::out_of_range("the exchange has no such packet");
}

void Exchange::insert_after(const Step& place, Step step) {
  step.us = place.us;
  steps.insert(steps.begin() + (&place - steps.data()) + 1, std::move(step));
}

void Exchange::insert_before(const Step& place, Step step) {
  insert_after(*(&place - 1), std::move(step));
}

void Exchange::erase(const Step& place) { steps.erase(steps.begin() + (&place - steps.data())); }

void Exchange::erase_after(const Step& place) {
  steps.erase(steps.begin() + (&place - steps.data()) + 1, steps.end());
}

void play_step(const Step& step, WireChecker& checker) {
  const Instant now{std::chrono::microseconds(step.us)};
  if (step.sent) checker.on_sent({step.id, step.src, step.dst, step.bytes}, now);
  if (step.rule) checker.on_fault(*step.rule, now);
  if (!step.passed) return;
  const ConstBytes passed = step.altered ? *step.altered : step.bytes;
  checker.on_passed({step.id, step.src, step.dst, passed}, *step.passed, now);
}

void Exchange::play(WireChecker& checker) const {
  for (const Step& step : steps) play_step(step, checker);
}

std::unique_ptr<WireChecker> Exchange::play() const {
  std::unique_ptr<WireChecker> checker = make_psm_checker(options);
  play(*checker);
  return checker;
}

std::string Exchange::verdict() const {
  try {
    play(*make_psm_checker(options));
  } catch (const CheckFailure& failure) {
    return failure.what();
  }
  return "accepted";
}

}  // namespace hfisim::wire_check

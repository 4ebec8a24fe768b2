// The layouts against the golden vectors, which were computed from upstream's definitions.
#include <array>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "hfisim/base/layout/decode.h"
#include "hfisim/base/layout/header.h"
#include "hfisim/base/layout/rhf.h"
#include "hfisim/base/layout/send.h"
#include "hfisim/base/layout/tid.h"
#include "hfisim/base/layout/tidflow.h"

namespace hfisim {
namespace {

using Json = nlohmann::json;

/// Compares each vector's whole `expect` object with what `encode` makes of its `fields`.
void check_vectors(const std::string& kind, int count, Json (*encode)(const Json& fields)) {
  static const Json all = Json::parse(std::ifstream(HFISIM_TEST_DATA "/hfi-vectors.json"));
  int seen = 0;
  for (const Json& vector : all.at("vectors")) {
    if (vector.at("kind") != kind) continue;
    SCOPED_TRACE(vector.at("name").get<std::string>());
    EXPECT_EQ(encode(vector.at("fields")).dump(), vector.at("expect").dump());
    ++seen;
  }
  EXPECT_EQ(seen, count);
}

std::string hex(ConstBytes bytes) {
  std::string text;
  for (const std::uint8_t byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

template <class Word>
Json word_and_bytes(Word word) {
  std::array<std::uint8_t, sizeof word> bytes{};
  store<Word>(bytes.data(), word);
  return {{"word", fmt::format("0x{:0{}x}", word, 2 * sizeof word)}, {"bytes", hex(bytes)}};
}

using Encoders = std::map<std::string, std::uint64_t (*)(std::uint64_t)>;

std::uint64_t pack(const Json& fields, const Encoders& encoders) {
  std::uint64_t word = 0;
  for (const auto& [name, value] : fields.items()) word |= encoders.at(name)(value);
  return word;
}

Json as_object(const NamedValues& values) {
  Json object;
  for (const auto& [name, value] : values) object[name] = value;
  return object;
}

TEST(GoldenVectors, Kdeth) {
  check_vectors("kdeth", 3, [](const Json& fields) -> Json {
    Header header;
    header.set<kdeth::Offset>(fields.at("offset"))
        .set<kdeth::Om>(fields.at("om"))
        .set<kdeth::Tid>(fields.at("tid"))
        .set<kdeth::TidCtrl>(fields.at("tidctrl"))
        .set<kdeth::Intr>(fields.at("intr"))
        .set<kdeth::Sh>(fields.at("sh"))
        .set<kdeth::KVer>(fields.at("kver"))
        .set<kdeth::JobKey>(fields.at("job_key"));
    return {{"word", fmt::format("0x{:08x}", header.get<kdeth::Word>())},
            {"bytes", hex(ConstBytes{header.bytes}.subspan(20, 8))},
            {"byte_offset", header.tid_offset_bytes()}};
  });
}

/// libpsm2's masks over its flag word.
std::vector<std::string> psm_error_names(std::uint32_t flags) {
  const std::map<std::uint32_t, std::string> masks{
      {0x001, "KHDRLEN"}, {0x002, "DCUN"}, {0x004, "DC"},  {0x010, "TFSEQ"}, {0x020, "TFGEN"},
      {0x040, "TID"},     {0x080, "LEN"},  {0x100, "ECC"}, {0x400, "ICRC"}};
  std::vector<std::string> names;
  for (const auto& [mask, name] : masks) {
    if ((flags & mask) != 0) names.push_back(name);
  }
  return names;
}

TEST(GoldenVectors, RhfEncodesAndDecodes) {
  check_vectors("rhf", 10, [](const Json& fields) {
    using namespace rhf;
    const std::uint64_t word = pack(fields, {{"pkt_len_dw", PktLen::of},
                                             {"rcv_type", RcvType::of},
                                             {"use_egr_bfr", UseEgrBfr::of},
                                             {"egr_index", EgrIndex::of},
                                             {"dc_info", DcInfo::of},
                                             {"rcv_seq", RcvSeq::of},
                                             {"egr_offset", EgrOffset::of},
                                             {"hdrq_offset", HdrqOffset::of},
                                             {"khdr_len_err", KHdrLenErr::of},
                                             {"dc_unc_err", DcUncErr::of},
                                             {"dc_err", DcErr::of},
                                             {"rcv_type_err", RcvTypeErr::of},
                                             {"tid_err", TidErr::of},
                                             {"len_err", LenErr::of},
                                             {"ecc_err", EccErr::of},
                                             {"icrc_err", IcrcErr::of}});
    EXPECT_EQ(as_object(decode_rhf(word)).dump(), fields.dump());
    Json result = word_and_bytes(word);
    result["pkt_len_bytes"] = PktLen::get(word) * kDwordBytes;
    result["psm_err_flags"] = Errors::get(word);
    result["psm_err_names"] = psm_error_names(Errors::get(word));
    return result;
  });
}

TEST(GoldenVectors, TidflowEncodesAndDecodes) {
  check_vectors("tidflow", 5, [](const Json& fields) {
    using namespace tidflow;
    const std::uint64_t word = pack(fields, {{"seq", SeqNum::of},
                                             {"gen", GenVal::of},
                                             {"flow_valid", FlowValid::of},
                                             {"hdr_supp_enabled", HdrSuppEnabled::of},
                                             {"keep_after_seq_err", KeepAfterSeqErr::of},
                                             {"keep_on_gen_err", KeepOnGenErr::of},
                                             {"keep_payload_on_gen_err", KeepPayloadOnGenErr::of},
                                             {"seq_mismatch", SeqMismatch::of},
                                             {"gen_mismatch", GenMismatch::of}});
    EXPECT_EQ(as_object(decode_tidflow(word)).dump(), fields.dump());
    return word_and_bytes(word);
  });
}

TEST(GoldenVectors, Tidinfo) {
  check_vectors("tidinfo", 3, [](const Json& fields) {
    return word_and_bytes(
        tidinfo::word(fields.at("tid"), fields.at("tidctrl"), fields.at("pages")));
  });
}

TEST(GoldenVectors, RcvArray) {
  check_vectors("rcvarray", 2, [](const Json& fields) {
    const std::uint64_t word = rcvarray::entry(fields.at("address"), fields.at("size_bytes"));
    Json result = word_and_bytes(word);
    result["size_code"] = rcvarray::RtBufSize::get(word);
    return result;
  });
}

TEST(GoldenVectors, Pbc) {
  check_vectors("pbc", 3, [](const Json& fields) {
    using namespace pbc;
    return word_and_bytes(pack(fields, {{"length_dw", LengthDws::of},
                                        {"vl", Vl::of},
                                        {"fecn", Fecn::of},
                                        {"test_bad_icrc", TestBadIcrc::of},
                                        {"credit_return", CreditReturn::of},
                                        {"insert_hcrc", InsertHcrc::of},
                                        {"test_ebp", TestEbp::of},
                                        {"dc_info", DcInfo::of},
                                        {"intr", Intr::of},
                                        {"static_rate", StaticRateControl::of}}));
  });
}

TEST(Layout, ArmingAndParkingWriteWhatLibpsm2Writes) {
  EXPECT_EQ(tidflow::armed(703710, tidflow::Sequence{1445}, true), 0x0000006f55e6f5a5);
  EXPECT_EQ(tidflow::kParked, 0x000000657fffffff);
}

TEST(Layout, OnlySizeCodesOneToTenNameASize) {
  EXPECT_EQ(rcvarray::size_bytes(0), 0);
  EXPECT_EQ(rcvarray::size_bytes(1), 4096);
  EXPECT_EQ(rcvarray::size_bytes(10), 2097152);
  EXPECT_EQ(rcvarray::size_bytes(11), 0);
}

TEST(Layout, PktLenPadsThePayloadAndNeverClaimsANegativeOne) {
  EXPECT_EQ(lrh::length_dwords(0), 15);
  EXPECT_EQ(lrh::length_dwords(1), 16);
  EXPECT_EQ(lrh::payload_bytes(2575), 10240);
  EXPECT_EQ(lrh::payload_bytes(14), 0);
}

TEST(Layout, AValueTooWideForItsFieldLeavesItsNeighboursAlone) {
  Header header;
  header.set<bth::Generation>(6).set<bth::Sequence>(2048 + 5);
  EXPECT_EQ(header.get<bth::Psn>(), 6 * 2048 + 5);
}

}  // namespace
}  // namespace hfisim

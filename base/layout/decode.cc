#include "hfisim/base/layout/decode.h"

#include "hfisim/base/layout/rhf.h"
#include "hfisim/base/layout/tidflow.h"

namespace hfisim {

NamedValues decode_rhf(std::uint64_t word) {
  return {
      {"pkt_len_dw", rhf::PktLen::get(word)},
      {"rcv_type", rhf::RcvType::get(word)},
      {"use_egr_bfr", rhf::UseEgrBfr::get(word)},
      {"egr_index", rhf::EgrIndex::get(word)},
      {"dc_info", rhf::DcInfo::get(word)},
      {"rcv_seq", rhf::RcvSeq::get(word)},
      {"egr_offset", rhf::EgrOffset::get(word)},
      {"hdrq_offset", rhf::HdrqOffset::get(word)},
      {"khdr_len_err", rhf::KHdrLenErr::get(word)},
      {"dc_unc_err", rhf::DcUncErr::get(word)},
      {"dc_err", rhf::DcErr::get(word)},
      {"rcv_type_err", rhf::RcvTypeErr::get(word)},
      {"tid_err", rhf::TidErr::get(word)},
      {"len_err", rhf::LenErr::get(word)},
      {"ecc_err", rhf::EccErr::get(word)},
      {"icrc_err", rhf::IcrcErr::get(word)},
  };
}

NamedValues decode_tidflow(std::uint64_t word) {
  return {
      {"seq", tidflow::SeqNum::get(word)},
      {"gen", tidflow::GenVal::get(word)},
      {"flow_valid", tidflow::FlowValid::get(word)},
      {"hdr_supp_enabled", tidflow::HdrSuppEnabled::get(word)},
      {"keep_after_seq_err", tidflow::KeepAfterSeqErr::get(word)},
      {"keep_on_gen_err", tidflow::KeepOnGenErr::get(word)},
      {"keep_payload_on_gen_err", tidflow::KeepPayloadOnGenErr::get(word)},
      {"seq_mismatch", tidflow::SeqMismatch::get(word)},
      {"gen_mismatch", tidflow::GenMismatch::get(word)},
  };
}

}  // namespace hfisim

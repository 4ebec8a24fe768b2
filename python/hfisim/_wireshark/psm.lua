---- PSM

local psm = new_layer("psm", "PSM (hfisim)", { opcode = numbered(0xC1, [[TINY SHORT EAGER LONG_RTS
  LONG_CTS LONG_DATA EXPTID EXPTID_COMPLETION ACK NAK BECN ERR_CHK ERR_CHK_GEN CONNECT_REQUEST
  CONNECT_REPLY DISCONNECT_REQUEST DISCONNECT_REPLY AM_REQUEST_NOREPLY AM_REQUEST AM_REPLY]]) })
local HFI_HEADER_BYTES, ICRC_BYTES, CHECKSUM_BYTES, TIDFLOW_CONTROL = 56, 4, 8, 2
local LRH_AND_BTH = layout(psm, [[0:sc(2,12,4) 0:lver(2,8,4) 0:sl(2,4,4) 0:lnh(2,0,2) 2:dlid(2)
  4:pkt_len_dw(2,0,12) 6:slid(2) 8:opcode(1) 9:pad_cnt(1,4,2) 10:pkey(2) 12:fecn(1,7,1)
  12:becn(1,6,1) 13:qp_prefix(1) 14:flow_id(1,3,5) 14:subcontext(1,0,3) 15:context(1)
  16:ack_req(1,7,1)]], true)
local PSN = layout(psm, "16:psn(4,0,31)", true)
local TIDFLOW_PSN = layout(psm, "16:gen(4,11,20) 16:seq(4,0,11)", true)
local KDETH = layout(psm, [[20:kver(4,30,2) 20:intr(4,28,1) 24:job_key(2) 26:hcrc(2) 28:flags(1,0,6)
  28:has_checksum(1,1,1) 28:connidx(4,6,26)]])
local CHECKSUM = layout(psm, "0:checksum(4) 4:checksum_copy(4)")
psm.widest.payload_bytes = 4

local TAGGED = [[20:tinylen(4,16,4) 20:msgseq(2) 32:ack_seq_num(4,0,31) 36:tag0(4) 40:tag1(4)
  44:tag2(4) 48:hdr_data_w1(4) 52:hdr_data_w0(4) ]]
local WORDS = [[32:ack_seq_num(4,0,31) 36:mdata(4) 40:data0_w1(4) 44:data0_w0(4) 48:data1_w1(4)
  52:data1_w0(4) ]]
local SD, RD = "40:sdescid_genc(4) 44:sdescid_idx(4) ", "40:rdescid_genc(4) 44:rdescid_idx(4) "
local WINDOW = "36:window_gen(4,11,20) 36:window_seq(4,0,11) "
local ACKED = WORDS .. "32:ack_gen(4,11,20) 32:ack_seq(4,0,11) " .. SD
local DISCONNECT = WORDS .. [[56:connect_verno(2) 58:psm_verno(2) 60:announced_connidx(4)
  64:epid_low(4) 68:epid_high(4) ]]
local CONNECT = DISCONNECT .. [[72:connect_result(2) 74:connect_sl(2) 76:mtu(2) 78:job_pkey(2)
  80:runid_key(4)]]
local ACTIVE = WORDS .. [[20:msgseq(2) 28:am_is_tiny(1,2,1) 36:am_len(1,0,4) 36:am_nargs(1,4,4)
  37:am_handler(1)]]
local ON_FLOW, NEXT_PSN = " (flow $flow_id, PSN $psn)", " (flow $flow_id, next PSN $ack_seq_num)"
local TO_HANDLER = " (flow $flow_id, PSN $psn, handler $am_handler)"
-- Nodes that share a NIC differ in their connection index, which a handshake learns midway.
local BY_PSN, BY_SENDER = "$connidx $opcode $flow_id $psn $msgseq", "$opcode $epid_low $epid_high"

--- `words` follow its name in the Info column.
local function psm_packet(fields, words, identity, mark)
  return { places = layout(psm, fields), words = words, identity = identity, mark = mark }
end
local PSM_PACKETS = {
  TINY = psm_packet(TAGGED, ON_FLOW, BY_PSN),
  SHORT = psm_packet(TAGGED .. "48:message_length(4)", ON_FLOW, BY_PSN),
  EAGER = psm_packet(TAGGED .. "48:message_length(4) 52:message_offset(4)", ON_FLOW, BY_PSN),
  LONG_RTS = psm_packet(TAGGED .. "28:blocking(1,0,1) 48:message_length(4) 52:send_token(4)",
    ON_FLOW, BY_PSN),
  LONG_CTS = psm_packet(WORDS .. "44:receive_token(4) 48:message_length(4) 52:send_token(4)",
    ON_FLOW, BY_PSN),
  grant = psm_packet(WORDS .. WINDOW .. RD .. [[48:message_length(4) 52:send_token(4)
    56:grant_head_bytes(1) 57:grant_tail_bytes(1) 58:grant_entries(2) 60:grant_entry_offset(4)
    64:grant_message_offset(4) 68:grant_length(4)]], ON_FLOW, BY_PSN),
  LONG_DATA = psm_packet(WORDS .. "44:receive_token(4) 48:message_length(4) 52:message_offset(4)",
    ON_FLOW, BY_PSN),
  EXPTID = psm_packet([[20:sh(4,29,1) 20:tidctrl(4,26,2) 20:tid(4,16,10) 20:om(4,15,1)
    20:offset(4,0,15) 32:ustart0(1) 33:ustart1(1) 34:ustart2(1) 35:uend0(1) 36:uend1(1) 37:uend2(1)
    38:rdescid_genc(2) ]] .. SD .. "48:exp_cksum(4) 52:exp_offset(4)",
    " (flow $flow_id, generation $gen, sequence $seq)",
    "$connidx $opcode $flow_id $sdescid_idx $sdescid_genc $rdescid_genc $seq"),
  EXPTID_COMPLETION = psm_packet(WORDS .. WINDOW .. SD, ON_FLOW, BY_PSN),
  ACK = psm_packet(WORDS, NEXT_PSN),
  NAK = psm_packet(WORDS, NEXT_PSN, nil, "nak"),
  tidflow_ACK = psm_packet(ACKED, " (next generation $ack_gen, sequence $ack_seq)"),
  tidflow_NAK = psm_packet(ACKED .. "52:restart_gen(4,11,20) 52:restart_seq(4,0,11)",
    " (restart in generation $restart_gen, sequence $restart_seq)", nil, "nak"),
  BECN = psm_packet(WORDS .. "44:gap_size(4)", " (flow $flow_id)", nil, "congestion"),
  ERR_CHK = psm_packet(WORDS, ON_FLOW, nil, "probe"),
  ERR_CHK_GEN = psm_packet(WORDS .. RD .. "48:sdescid_genc(4) 52:sdescid_idx(4)",
    " (tidflow $rdescid_idx, generation $gen, sequence $seq)", nil, "probe"),
  CONNECT_REQUEST = psm_packet(CONNECT, "", BY_SENDER),
  CONNECT_REPLY = psm_packet(CONNECT, "", BY_SENDER),
  DISCONNECT_REQUEST = psm_packet(DISCONNECT, "", BY_SENDER),
  DISCONNECT_REPLY = psm_packet(DISCONNECT, "", BY_SENDER),
  AM_REQUEST_NOREPLY = psm_packet(ACTIVE, TO_HANDLER, BY_PSN),
  AM_REQUEST = psm_packet(ACTIVE, TO_HANDLER, BY_PSN),
  AM_REPLY = psm_packet(ACTIVE, TO_HANDLER, BY_PSN),
  unknown = psm_packet(WORDS, "", nil, "unknown"),
}

function psm.dissect(packet, frame)
  local value, whole_length = packet.value, packet.length
  packet:read(LRH_AND_BTH)
  local name = psm.names.opcode[value.opcode]
  if name ~= "EXPTID" then packet:read(PSN) end
  if name == "EXPTID" or name == "ERR_CHK_GEN" then packet:read(TIDFLOW_PSN) end
  packet:read(KDETH)
  local runt = packet:runt(HFI_HEADER_BYTES)
  if runt then return runt end

  local claimed = math.max(4 * value.pkt_len_dw - HFI_HEADER_BYTES - ICRC_BYTES, 0)
  packet:add("payload_bytes", packet.tvb(4, 2), claimed):set_generated()
  local trailer_bytes = value.has_checksum * CHECKSUM_BYTES
  local kind = name or "unknown"
  if name == "LONG_CTS" and claimed > trailer_bytes then kind = "grant" end
  if value.flow_id == TIDFLOW_CONTROL and PSM_PACKETS["tidflow_" .. kind] then
    kind = "tidflow_" .. kind
  end
  local known = PSM_PACKETS[kind]
  if whole_length >= HFI_HEADER_BYTES + trailer_bytes then
    packet.length = whole_length - trailer_bytes
  end
  packet:read(known.places)
  packet:payload(HFI_HEADER_BYTES)
  if packet.length < whole_length and whole_length == HFI_HEADER_BYTES + claimed then
    packet.length = whole_length
    packet:read(CHECKSUM, whole_length - CHECKSUM_BYTES)
  end
  if known.identity then packet:find_original(frame, known.identity) end
  if known.mark then packet:mark(known.mark) end
  if name ~= "BECN" and value.fecn + value.becn > 0 then packet:mark("congestion") end
  return name and name .. packet:say(known.words) or ("opcode 0x%02X"):format(value.opcode)
end

protocols.psm = { title = "PSM", outermost = psm }

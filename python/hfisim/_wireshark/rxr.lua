---- RxR, inside its reliable layer

local srd = new_layer("srd", "RxR's reliable layer (hfisim)", {
  kind = numbered(1, [[SRD_SEND SRD_READ SRD_READ_DATA SRD_RECEIPT SRD_ACK SRD_RNR SRD_PROBE
    SRD_ALIVE]]),
  outcome = numbered(0, "done denied read_denied") })
local SRD_HEADER_BYTES = 24
local SRD_HEADER = layout(srd, [[0:kind(1) 1:srd_flags(1) 2:stamp(2) 4:src_connid(4) 8:dst_connid(4)
  12:cookie(4)]])
local SEQUENCE, SRD_RANGES = layout(srd, "16:sequence(8)"), range_layouts(srd, "source_")
local REPORT = layout(srd, [[16:sequence_end(8) 24:window(4) 28:delivered0(8) 36:delivered1(8)
  44:delivered2(8) 52:delivered3(8) 60:refused0(8) 68:refused1(8) 76:refused2(8) 84:refused3(8)]])
local SRD_BODIES = { SRD_READ = layout(srd, "24:read_iov_count(4) 28:tx_id(4)"),
  SRD_READ_DATA = layout(srd, "24:seg_offset(8)"), SRD_RECEIPT = layout(srd, "24:outcome(4)"),
  SRD_ACK = REPORT, SRD_RNR = REPORT, SRD_PROBE = REPORT, SRD_ALIVE = REPORT }

local RXR_TYPES = numbered(1, "RTS CONNACK CTS DATA READRSP RMA_CONTEXT EOR ATOMRSP HANDSHAKE")
numbered(64, [[EAGER_MSGRTM EAGER_TAGRTM MEDIUM_MSGRTM MEDIUM_TAGRTM LONG_MSGRTM LONG_TAGRTM
  EAGER_RTW LONG_RTW SHORT_RTR LONG_RTR WRITE_RTA FETCH_RTA COMPARE_RTA]], RXR_TYPES)
numbered(128, "READ_MSGRTM READ_TAGRTM READ_RTW READ_RTR", RXR_TYPES)
local rxr = new_layer("rxr", "RxR (hfisim)", { type = RXR_TYPES })
local FIRST_REQUEST = 64
local RXR_BASE = layout(rxr, "0:type(1) 1:version(1) 2:flags(2)")
local MESSAGE, WRITE = "4:msg_id(4) 8:data_len(8) ", "4:rma_iov_count(4) 8:data_len(8) "
local LONG, READ = "16:tx_id(4) 20:credit_request(4) ", "16:tx_id(4) 20:read_iov_count(4) "
local RESPONSE, RTR = "8:rx_id(4) 12:tx_id(4) 16:seg_size(8)", WRITE .. "16:rx_id(4) 20:window(4)"
local RTA = "4:msg_id(4) 8:rma_iov_count(4) 12:datatype(4) 16:op(4) 20:tx_id(4)"
local RXR_PACKETS = {
  CTS = "8:tx_id(4) 12:rx_id(4) 16:window(8)", DATA = "4:rx_id(4) 8:seg_size(8) 16:seg_offset(8)",
  READRSP = RESPONSE, ATOMRSP = RESPONSE, EOR = "4:tx_id(4) 8:rx_id(4)",
  HANDSHAKE = "4:maxproto(4) 8:features(8)",
  EAGER_MSGRTM = "4:msg_id(4)", EAGER_TAGRTM = "4:msg_id(4) 8:tag(8)",
  MEDIUM_MSGRTM = MESSAGE .. "16:offset(8)", MEDIUM_TAGRTM = MESSAGE .. "16:offset(8) 24:tag(8)",
  LONG_MSGRTM = MESSAGE .. LONG, LONG_TAGRTM = MESSAGE .. LONG .. "24:tag(8)",
  READ_MSGRTM = MESSAGE .. READ, READ_TAGRTM = MESSAGE .. READ .. "24:tag(8)",
  EAGER_RTW = "4:rma_iov_count(4)", LONG_RTW = WRITE .. LONG, READ_RTW = WRITE .. READ,
  SHORT_RTR = RTR, LONG_RTR = RTR, WRITE_RTA = RTA, FETCH_RTA = RTA, COMPARE_RTA = RTA,
}
for name, fields in pairs(RXR_PACKETS) do RXR_PACKETS[name] = layout(rxr, fields) end
local TARGETS, SOURCES = range_layouts(rxr, ""), range_layouts(rxr, "source_")
local RAW_ADDRESS = layout(rxr, "0:addr_len(4) 4:gid0(8) 12:gid1(8) 20:qpn(2) 24:connid(4)")
local CQ_DATA = layout(rxr, "0:cq_data(8)")

local function end_of(places) return places[#places].offset + places[#places].bytes end

--- Gives where its headers end.
local function read_rxr(packet)
  local value = packet.value
  packet:read(RXR_BASE)
  local places = RXR_PACKETS[rxr.names.type[value.type]]
  if not places then return end_of(RXR_BASE) end
  packet:read(places)
  if value.type < FIRST_REQUEST or not value.flags then return end_of(places) end
  local at = packet:read_ranges(TARGETS, value.rma_iov_count, end_of(places))
  for flag, optional in ipairs({ { RAW_ADDRESS, 36 }, { CQ_DATA, 8 } }) do
    if bits(value.flags, flag - 1, 1) == 1 then
      packet:read(optional[1], at)
      at = at + optional[2]
    end
  end
  return packet:read_ranges(SOURCES, value.read_iov_count, at)
end

function srd.dissect(packet, frame)
  packet:read(SRD_HEADER)
  local name = srd.names.kind[packet.value.kind]
  local body = SRD_BODIES[name]
  if body ~= REPORT then packet:read(SEQUENCE) end
  packet:read(body or {})
  local runt = packet:runt(SRD_HEADER_BYTES + 1)
  if runt then return runt end
  if name and body ~= REPORT then
    packet:find_original(frame, "$src_connid $dst_connid $sequence")
  end
  if name == "SRD_RNR" or (packet.value.outcome or 0) > 0 then packet:mark("nak") end
  if name == "SRD_PROBE" then packet:mark("probe") end

  local inner, unknown, header_bytes = packet, "SRD kind $kind", SRD_HEADER_BYTES
  if name == "SRD_SEND" then
    inner = open(rxr, packet.tvb, packet.start + SRD_HEADER_BYTES, packet.length - SRD_HEADER_BYTES,
      packet.root)
    header_bytes = read_rxr(inner)
    name, unknown = rxr.names.type[inner.value.type], "type $type"
  elseif body then
    header_bytes = packet:read_ranges(SRD_RANGES, packet.value.read_iov_count, end_of(body))
  end
  inner:runt(header_bytes)
  inner:payload(header_bytes)
  if not name then
    inner:mark("unknown")
    return inner:say(unknown)
  end
  local words = packet:say(body == REPORT and "sequence_end $sequence_end" or "sequence $sequence")
  for _, field in ipairs({ "msg_id", "offset", "seg_offset" }) do
    if inner.text[field] then words = words .. ", " .. field .. " " .. inner.text[field] end
  end
  return name .. " (" .. words .. ")"
end

protocols.rxr = { title = "RxR", outermost = srd }

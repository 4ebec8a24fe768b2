---- RxD

local rxd = new_layer("rxd", "RxD (hfisim)", {
  type = numbered(0, "connreq connresp start_data data large_data ack nack discard deny"),
  op = numbered(0, "msg tagged read_req read_rsp write atomic") })
local CONTROL_BYTES, START_BYTES, SLOT_BITS = 32, 64, 10
local CONTROL = layout(rxd, [[0:version(1) 1:type(1) 2:seg_size(2) 4:seg_no(4) 8:conn_id(8)
  16:msg_id(8) 24:rx_key(8)]])
local OPERATION = layout(rxd, [[32:op_version(1) 33:rx_index(1) 34:op(1) 35:op_data(1) 36:flags(4)
  40:size(8) 48:cq_data(8)]])
local IOV_COUNT, RXD_RANGES = layout(rxd, "56:iov_count(1)"), range_layouts(rxd, "")
local BY_OPERATION = { tagged = layout(rxd, "56:tag(8)"),
  read_rsp = layout(rxd, "56:remote_idx(8)"), read_req = IOV_COUNT, write = IOV_COUNT }
local SEGMENT = ", segment $seg_no"
local RXD_WORDS = { data = SEGMENT, large_data = SEGMENT, nack = SEGMENT,
  ack = SEGMENT .. ", window $seg_size" }
rxd.widest.sequence = 8

function rxd.dissect(packet, frame)
  packet:read(CONTROL)
  local name, header_bytes = rxd.names.type[packet.value.type], CONTROL_BYTES
  local words = RXD_WORDS[name] or ""
  if name == "start_data" then
    packet:read(OPERATION)
    local op = rxd.names.op[packet.value.op]
    packet:read(BY_OPERATION[op] or {})
    header_bytes = packet:read_ranges(RXD_RANGES, packet.value.iov_count, START_BYTES)
    words = ", " .. (op or "op $op")
  end
  local runt = packet:runt(header_bytes)
  if runt then return runt end
  local id = packet.tvb(packet.start + 16, 8)
  packet:add("sequence", id, id:le_uint64():rshift(SLOT_BITS)):set_generated()
  packet:payload(header_bytes)
  if name == "connreq" or name == "start_data" or name == "data" then
    packet:find_original(frame, "$type $conn_id $msg_id $seg_no")
  end
  if name == "nack" or name == "deny" then packet:mark("nak") end
  if not name then packet:mark("unknown") end
  return packet:say(name and name .. " (sequence $sequence" .. words .. ")" or "type $type")
end

protocols.rxd = { title = "RxD", outermost = rxd }

---- RUDP, and CH3 inside it

local rudp = new_layer("rudp", "RUDP (hfisim)", { opcode = numbered(0x83, "NAK ACK",
  numbered(1, "FIRST LAST")) })
local RUDP_HEADER_BYTES = 20
local RUDP_COMMON = layout(rudp, "0:opcode(2) 2:src_peer_id(2) 4:msg_id(4)", true)
local RUDP_DATA = layout(rudp, [[8:offset(4) 12:rkey(2) 14:length(2) 16:seqno(2)
  18:rdma_id(2)]], true)
local RUDP_REPLIES = { ACK = layout(rudp, "8:ack_seq(2)", true),
  NAK = layout(rudp, "8:nak_seq(2) 10:seq_mask(4)", true) }

local ch3 = new_layer("ch3", "CH3 (hfisim)", { type = numbered(35, "CLOSE REVOKE", numbered(0,
  [[EAGER_SEND EAGERSHORT_SEND EAGER_SYNC_SEND EAGER_SYNC_ACK READY_SEND RNDV_REQ_TO_SEND
  RNDV_CLR_TO_SEND RNDV_SEND CANCEL_SEND_REQ CANCEL_SEND_RESP]])) })
local CH3_HEADER_BYTES = 48
local MATCH, SIZED = "8:tag(4) 12:rank(2) 14:context_id(2) ", "tag $tag, $data_sz bytes"
local SEND = MATCH .. "16:sender_req_id(4) 24:data_sz(8)"
ch3.widest.payload_offset = 4

local function ch3_packet(fields, words, is_eager)
  return { places = layout(ch3, "0:type(4) " .. fields), words = words, is_eager = is_eager }
end
local CH3_PACKETS = {
  EAGER_SEND = ch3_packet(SEND, SIZED, true),
  EAGERSHORT_SEND = ch3_packet(MATCH .. "16:data_sz(8)", SIZED),
  EAGER_SYNC_SEND = ch3_packet(SEND, SIZED, true),
  EAGER_SYNC_ACK = ch3_packet("4:sender_req_id(4)", "send $sender_req_id"),
  READY_SEND = ch3_packet(SEND, SIZED, true),
  RNDV_REQ_TO_SEND = ch3_packet(SEND, SIZED),
  RNDV_CLR_TO_SEND = ch3_packet("4:sender_req_id(4) 8:receiver_req_id(4)", "send $sender_req_id"),
  RNDV_SEND = ch3_packet("4:receiver_req_id(4)", "receive $receiver_req_id"),
  CANCEL_SEND_REQ = ch3_packet(MATCH .. "16:sender_req_id(4)", "tag $tag, send $sender_req_id"),
  CANCEL_SEND_RESP = ch3_packet("4:sender_req_id(4) 8:ack(4)", "send $sender_req_id, ack $ack"),
  CLOSE = ch3_packet("4:ack(4)", "ack $ack"),
  REVOKE = ch3_packet("4:revoked_comm(2)", "context $revoked_comm"),
}

--- What the stream's next packet holds. A header is one RUDP message and its payload the next, so
--- only its place tells a header from 48 bytes of payload. Payload has an offset.
local function next_piece(stream, data, ends_message)
  local due = stream.payload_due
  if due then
    stream.payload_due = not ends_message and { name = due.name, offset = due.offset + data:len() }
    return due
  end
  local name = ends_message and data:len() == CH3_HEADER_BYTES
    and ch3.names.type[data:range(0, 4):le_uint()]
  if not name then return nil end
  local has_data = CH3_PACKETS[name].is_eager and data:range(24, 8):le_uint64():tonumber() > 0
  if has_data or name == "RNDV_SEND" then stream.payload_due = { name = name, offset = 0 } end
  return { name = name }
end

--- Notes a data packet's number without the wraps, and for CH3 its piece of the stream.
local function follow_stream(packet, frame, is_last)
  local key, seqno = frame.route .. packet.text.src_peer_id, packet.value.seqno
  local stream = streams[key] or { next = seqno, pieces = {} }
  local number = stream.next + (seqno - stream.next + 0x8000) % 0x10000 - 0x8000
  local data_bytes = packet.length - RUDP_HEADER_BYTES
  if frame.protocol == "ch3" and number == stream.next and data_bytes > 0 then
    local data = packet.tvb(packet.start + RUDP_HEADER_BYTES, data_bytes)
    stream.pieces[number] = next_piece(stream, data, is_last)
  end
  if frame.protocol ~= "ch3" or stream.pieces[number] then
    streams[key], stream.next = stream, math.max(stream.next, number + 1)
  end
  notes[frame.number] = { number = number, piece = data_bytes > 0 and stream.pieces[number] }
end

local function dissect_ch3(carrier, piece)
  local length = carrier.length - RUDP_HEADER_BYTES
  local packet = open(ch3, carrier.tvb, carrier.start + RUDP_HEADER_BYTES, length, carrier.root)
  if piece.offset then
    packet:add("payload_offset", carrier.tvb(packet.start, length), piece.offset):set_generated()
    packet:payload(0)
    return ("payload %d-%d of %s"):format(piece.offset, piece.offset + length - 1, piece.name)
  end
  local known = CH3_PACKETS[piece.name]
  packet:read(known.places)
  return packet:runt(CH3_HEADER_BYTES) or piece.name .. " (" .. packet:say(known.words) .. ")"
end

function rudp.dissect(packet, frame)
  local value = packet.value
  packet:read(RUDP_COMMON)
  local name = rudp.names.opcode[value.opcode]
  packet:read(RUDP_REPLIES[name] or RUDP_DATA)
  local runt = packet:runt(RUDP_HEADER_BYTES)
  if runt then return runt end
  if not name then
    packet:mark("unknown")
    return ("opcode 0x%02X"):format(value.opcode)
  end
  local summary = ("%s (sequence %d)"):format(name, value.seqno or value.ack_seq or value.nak_seq)
  if name == "NAK" then packet:mark("nak") end
  local is_keep_alive = name == "FIRST" and value.length == 0
  if is_keep_alive then
    packet:mark("probe")
    packet:find_original(frame, "$src_peer_id keep-alive $seqno")
  end
  if RUDP_REPLIES[name] or is_keep_alive then return summary end

  if frame.is_new and not frame.is_injected then follow_stream(packet, frame, name == "LAST") end
  local note = notes[frame.number]
  if note then packet:find_original(frame, "$src_peer_id $length " .. note.number) end
  if note and note.piece then return dissect_ch3(packet, note.piece) .. " in " .. summary end
  packet:payload(RUDP_HEADER_BYTES)
  return summary
end

protocols.rudp = { title = "RUDP", outermost = rudp }
protocols.ch3 = { title = "CH3", outermost = rudp }

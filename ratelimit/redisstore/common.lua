-- Every script starts with this. Numbers are stored as big-endian doubles,
-- which hold them exactly, and times are Unix microseconds.
--
-- A counter is a header, its owner, and all its entries but the last, oldest
-- first. An entry is an expiry, an amount and an id. The header is the sum of
-- the entries, the time until which the counter is held, the expiry of the
-- first of the older entries (or NEVER), and the last entry. So most charges
-- read and write only the header.
local HEADER, OLDER, ENTRY = 48, 80, 24 -- where the first two parts end; an entry's size
local LAST = HEADER - ENTRY + 1
local NEVER = 2 ^ 53
local VERSION = 1

local call, pack, read, sub = redis.call, struct.pack, struct.unpack, string.sub
local live_key, owners_key, meta_key, reply_key = KEYS[1], KEYS[2], KEYS[3], KEYS[4]

-- Counter i is KEYS[KEY + i], and its value is values[VALUE + i].
local KEY, VALUE, count = 4, 2, #KEYS - 4
local values = call('MGET', unpack(KEYS, 3, count < 1000 and #KEYS or 1000))
for i = #values - VALUE + 1, count do
  values[VALUE + i] = call('GET', KEYS[KEY + i])
end

local meta, latest = values[1], 0
if meta then
  if read('B', meta) ~= VERSION then
    return redis.error_reply('ERR the counters under this prefix have a layout other than version ' .. VERSION .. ': upgrade Bailiff')
  end
  latest = read('>d', meta, 2)
end

-- A client that lost a reply has sent the same request again.
if values[2] then
  return values[2]
end

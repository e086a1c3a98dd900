-- Every script starts with this. Numbers are stored as big-endian doubles,
-- which hold them exactly, and times are Unix microseconds.
--
-- A counter is two fields of one hash. An entry is an expiry, an amount and an
-- id. The header is the sum of the entries, the time until which the counter is
-- held, the expiry of the first of the older entries (or NEVER), and the last
-- entry. The rest is the owner and the older entries, oldest first. So most
-- requests are one read and one write of a few short fields.
local HEADER, OWNER, ENTRY = 48, 32, 24 -- sizes
local LAST = HEADER - ENTRY + 1
local REST = ' rest' -- what the name of the second field adds to that of the first
local NEVER = 2 ^ 53
local VERSION = 1
local DAY = 86400e6
local REMEMBER = 30e6 -- twice the longest that a client goes on retrying
local MAX_ARGUMENTS = 1000 -- of one command: Lua cannot unpack very many

local call, pack, read, sub = redis.call, struct.pack, struct.unpack, string.sub
local hash_key, live_key, owners_key, replies_key = unpack(KEYS)

-- The request is followed by the fields to read: meta, the sender's, then the
-- counters'. Counter i is ARGV[NAME + i], and its header is values[VALUE + i].
local ARGV = ARGV
local request, NAME, VALUE, count = ARGV[1], 3, 2, #ARGV - 3
local values = call('HMGET', hash_key, unpack(ARGV, 2, math.min(#ARGV, MAX_ARGUMENTS)))
for i = #values - VALUE + 1, count do
  values[VALUE + i] = call('HGET', hash_key, ARGV[NAME + i])
end

local meta, latest = values[1], 0
if meta then
  if read('B', meta) ~= VERSION then
    return redis.error_reply('ERR the counters under this prefix have a layout other than version ' .. VERSION .. ': upgrade Bailiff')
  end
  latest = read('>d', meta, 2)
end

local function corrupt(name)
  error(redis.error_reply('ERR the counter ' .. name .. ' is corrupt: reset it'))
end

-- rest_of returns the owner and the older entries of a counter that has a header.
local function rest_of(name)
  local rest = call('HGET', hash_key, name .. REST) or ''
  if #rest < OWNER or (#rest - OWNER) % ENTRY ~= 0 then corrupt(name) end
  return sub(rest, 1, OWNER), sub(rest, OWNER + 1)
end
-- clock_at returns the time that a request gives, or for -1 the server's.
local function clock_at(given)
  if given >= 0 then return given end
  local time = call('TIME')
  return time[1] * 1e6 + time[2]
end

-- expiry returns when a window that is given as in a reservation ends.
local function expiry(window, now)
  if window > 0 then return now + window end
  if window < 0 then return now - window - (now + 3 * DAY) % -window end -- 1970 began on a Thursday

  -- Count from 1 March 1968 in cycles of four years, as if 2100 had a leap
  -- day. From March on, every five months then have 153 days.
  local today = (now - now % DAY) / DAY
  local MARCH_1968, MARCH_2100 = -671, 47541
  local day = (today - MARCH_1968 + (today >= MARCH_2100 and 1 or 0)) % 1461
  local year = math.min(math.floor(day / 365), 3)
  day = day - 365 * year
  local next_month = math.floor((153 * (math.floor((5 * day + 2) / 153) + 1) + 2) / 5)
  local days_in_year = (year == 3 and today - day + 365 ~= MARCH_2100) and 366 or 365
  return (today - day + math.min(next_month, days_in_year)) * DAY
end

-- The keys outlast what they hold by a day or two, in case the clock steps back.
-- They end at one instant, so that none is left without the others.
local function keep_keys(longest, clock)
  local life = call('PTTL', hash_key)
  if life * 1000 < longest + DAY - clock then life = math.ceil((longest + 2 * DAY - clock) / 1000) end
  local time = call('TIME')
  local ends = string.format('%.0f', time[1] * 1000 + math.floor(time[2] / 1000) + life)
  for _, key in ipairs(KEYS) do
    call('PEXPIREAT', key, ends)
  end
end


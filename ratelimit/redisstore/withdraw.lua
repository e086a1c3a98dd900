-- The request is the time, and the serial and id of a reservation whose caller has
-- given up. If that was charged, the reply is the one that it got. If not, the
-- reply is empty, and the reservation is overtaken should it still come.
local given, serial, id = read('>ddd', request)
local sender, remembered = ARGV[3], values[2]
if remembered then
  local latest_serial, latest_id, _, start = read('>ddd', remembered)
  if serial == latest_serial and id == latest_id then return sub(remembered, start) end
end

local clock = clock_at(given)
local kept_until = math.max(clock, latest) + 2 * REMEMBER
call('HSET', hash_key, sender, pack('>ddd', serial, 0, kept_until))
call('ZADD', replies_key, kept_until, sender)
keep_keys(kept_until, clock)
return ''

-- The request is the time, as for a reservation, and the names are those of sets.
-- The reply is the usage of each.
local now = math.max(clock_at(read('>d', request)), latest)
local reply = {}
for i = 1, count do
  reply[i] = pack('>ddd', sets.usage(ARGV[NAME + i], now))
end
return table.concat(reply)

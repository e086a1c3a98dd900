-- The request is the time, as for a reservation. The reply is the used amount and
-- the last expiry of each counter.
local now = math.max(clock_at(read('>d', request)), latest)

local reply = {}
for i = 1, count do
  local header, used, last = values[VALUE + i], 0, 0
  local entries = header and select(2, rest_of(ARGV[NAME + i])) .. sub(header, LAST) or ''
  for entry = 1, #entries, ENTRY do
    local expires, part = read('>dd', entries, entry)
    if expires > now and part > 0 then
      used, last = used + part, expires
    end
  end
  reply[i] = pack('>dd', used, last)
end
return table.concat(reply)

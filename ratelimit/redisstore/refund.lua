-- The request is the amount and receipt of each charge, then the values to undo.
-- replies_key is this request's own, and keeps it from taking effect twice. It
-- lives far longer than a reservation's reply, since a second refund would free quota.
if not call('SET', replies_key, '', 'NX', 'EX', 3600) then return 'done' end
for i = 1, count do
  local name = ARGV[NAME + i]
  local amount, receipt = read('>dd', request, 16 * (i - 1) + 1)
  local header, rest = unpack(call('HMGET', hash_key, name, name .. REST)) -- afresh, since a name may be repeated
  local sound = header and rest and #header == HEADER and #rest >= OWNER and (#rest - OWNER) % ENTRY == 0
  local counter = sound and header .. rest or '' -- a corrupt one must not stop the script halfway
  local entry = LAST
  while entry < #counter do
    local expires, part, id = read('>ddd', counter, entry)
    if id == receipt then
      amount = math.min(amount, part)
      counter = pack('>d', read('>d', counter) - amount) .. sub(counter, 9, entry - 1) ..
        pack('>ddd', expires, part - amount, id) .. sub(counter, entry + ENTRY)
      call('HSET', hash_key, name, sub(counter, 1, HEADER), name .. REST, sub(counter, HEADER + 1))
      break
    end
    entry = entry == LAST and HEADER + OWNER + 1 or entry + ENTRY
  end
end
if sets then sets.undo(16 * count + 1) end
return 'done'

-- ARGV[1] is the amount and receipt of each charge, and ARGV[2] how many
-- milliseconds to remember that they have been refunded.
call('SET', reply_key, 'done', 'PX', ARGV[2])
for i = 1, count do
  local key = KEYS[KEY + i]
  local amount, receipt = read('>dd', ARGV[1], 16 * (i - 1) + 1)
  local counter = call('GET', key) or '' -- afresh, since a key may be repeated
  local entry = LAST
  while entry < #counter do
    local _, part, id = read('>ddd', counter, entry)
    if id == receipt then
      amount = math.min(amount, part)
      call('SETRANGE', key, 0, pack('>d', read('>d', counter) - amount))
      call('SETRANGE', key, entry + 7, pack('>d', part - amount)) -- Redis counts from 0
      break
    end
    entry = entry == LAST and OLDER + 1 or entry + ENTRY
  end
end
return 'done'

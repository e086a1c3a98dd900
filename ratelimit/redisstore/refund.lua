-- ARGV[1] is the amount and receipt of each charge, and ARGV[2] how many
-- milliseconds to remember that they have been refunded.
for i = FIXED_KEYS + 1, #KEYS do
  local amount, receipt = read('>dd', ARGV[1], 16 * (i - FIXED_KEYS - 1) + 1)
  local counter = call('GET', KEYS[i]) or '' -- afresh, since a key may be repeated
  for entry = HEADER + 1, #counter, ENTRY do
    local expires, part, id = read('>ddd', counter, entry)
    if id == receipt then
      amount = math.min(amount, part)
      local before, after = sub(counter, 9, entry - 1), sub(counter, entry + ENTRY)
      local used = read('>d', counter)
      call('SET', KEYS[i], pack('>dc0dddc0', used - amount, before, expires, part - amount, id, after), 'KEEPTTL')
      break
    end
  end
end
call('SET', reply_key, 'done', 'PX', ARGV[2])
return 'done'

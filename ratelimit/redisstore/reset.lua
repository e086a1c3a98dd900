-- ARGV[1] is how many milliseconds to remember the reset.
local key, counter = KEYS[FIXED_KEYS + 1], values[FIXED_KEYS + 1]
if counter then
  forget(sub(counter, HEADER - OWNER + 1, HEADER) .. key)
  call('DEL', key)
end
call('SET', reply_key, 'done', 'PX', ARGV[1])
return 'done'

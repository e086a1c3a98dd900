-- ARGV[1] is how many milliseconds to remember the reset.
local key, counter = KEYS[KEY + 1], values[VALUE + 1]
if counter then
  call('DEL', key) -- first, since a server that is out of memory allows it
  local creator = sub(counter, HEADER + 1, OLDER)
  if call('ZREM', live_key, creator .. key) == 1 and call('HINCRBY', owners_key, creator, -1) <= 0 then
    call('HDEL', owners_key, creator)
  end
end
call('SET', reply_key, 'done', 'PX', ARGV[1])
return 'done'

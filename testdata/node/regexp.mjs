// Reads {patterns, texts}, and writes for each pattern whether it matches each
// text, or null if it is not a regular expression with or without the u flag.
import { json } from 'node:stream/consumers'

function compile(source) {
  for (const flags of ['uy', 'y']) {
    try { return new RegExp(source, flags) } catch {}
  }
}

// Left to search by itself, V8 also tries the middle of a surrogate pair, which ECMA-262 does not under the u flag.
function matches(regexp, text) {
  for (let at = 0; at <= text.length; at += regexp.unicode && text.codePointAt(at) > 0xffff ? 2 : 1) {
    regexp.lastIndex = at
    if (regexp.test(text)) return true
  }
  return false
}

const { patterns, texts } = await json(process.stdin)
console.log(JSON.stringify(patterns.map(compile).map(regexp => regexp ? texts.map(text => matches(regexp, text)) : null)))

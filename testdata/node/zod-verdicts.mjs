// Writes the input schemas that zod 3 and zod 4 give for common types, each with
// values and whether zod itself takes them.
import { z as z3 } from 'zod/v3'
import { z as z4 } from 'zod/v4'
import { zodToJsonSchema } from 'zod-to-json-schema'

const anyType = [null, true, 0, 1.5, '', 'a', [], ['a'], [1], {}, { a: 1 }]
const numbers = [-1, 0, 0.07, 0.075, 1, 2.5, 5, 10, 11, 1e15, '1']
const emails = ['ann@example.com', "o'neil+tag@mail.example.co.uk", 'ann', '.ann@example.com', 'a..b@example.com', 'a b@example.com', 'ann@example.com\n', '@example.com']
const urls = ['https://example.com/a?b=c#d', 'http://localhost:3000', 'https://example.com/a b', 'https://example.com/100%', 'https://例え.jp/パス', 'mailto:ann@example.com', 'example.com', '/path', '', 'http://exa mple.com']
const uuids = ['123e4567-e89b-42d3-a456-426614174000', '00000000-0000-0000-0000-000000000000', '123e4567e89b42d3a456426614174000', '123e4567-e89b-42d3-a456-42661417400g']
const instants = ['2026-01-01T10:00:00Z', '2026-01-01T10:00:00.123456Z', '2026-01-01T10:00Z', '2026-01-01T10:00:00', '2026-02-30T10:00:00Z', '2026-01-01', '2026-01-01 10:00:00Z']
const withOffsets = [...instants, '2026-01-01T10:00:00+02:00']
const dates = ['2024-02-29', '2026-02-29', '2026-13-01', '2026-1-1', '01/01/2026']
const times = ['10:00:00', '10:00', '23:59:59.5', '24:00:00', '10', 'noon']
const durations = ['P3Y6M4DT12H30M5S', 'PT0.5S', 'P1Y2D', 'P2W', 'P', 'PT', 'P1DT', '1 day']
const addresses = ['192.168.0.1', '256.0.0.1', '1.2.3', '::1', '2001:db8::8a2e:370:7334', '2001:::1']
const networks = ['10.0.0.0/8', '10.0.0.0/33', '10.0.0.0']
const encoded = ['', 'YQ==', 'YWI=', 'YWJj', 'YQ', 'Y===', 'a-_b', '!!!!']
const emoji = ['😀', '👍🏽', '👨‍👩‍👧', '🇫🇷', 'a', '😀 ', '']
const ids = ['tz4a98xxat96iws9zmbrgj3a', 'cjld2cjxh0000qzrmn831i7rn', '01ARZ3NDEKTSV4RRFFQ69G5FAV', 'V1StGXR8_Z5jdHi6B-myT', 'no id']
const texts = ['', 'a', 'abc', 'abcd', 'a.b', 'axb', 'a b', 'a\u00a0b', 'a\rb', 'abc\n', '中文', 'Passw0rd', 'x'.repeat(2048), 'x'.repeat(2049)]

// Each row is a type and the values to try. undefined is an argument that is left out.
const inBoth = z => {
  const tree = z.lazy(() => z.object({ name: z.string(), children: z.array(tree).optional() }).strict())
  const point = z.object({ x: z.number() }).strict()
  return {
    string: [z.string(), [...anyType, undefined]],
    number: [z.number(), anyType],
    boolean: [z.boolean(), anyType],
    null: [z.null(), anyType],
    unknown: [z.unknown(), anyType],
    optional: [z.string().optional(), [...anyType, undefined]],
    nullable: [z.number().min(1).nullable(), [...anyType, undefined]],
    default: [z.string().default('a'), [...anyType, undefined]],
    literal: [z.literal(1.5), anyType],
    enum: [z.enum(['a', 'b']), anyType],
    union: [z.union([z.string().min(1), z.array(z.number())]), anyType],
    int: [z.number().int(), numbers],
    range: [z.number().min(1).max(10), numbers],
    open: [z.number().positive().lt(10), numbers],
    cents: [z.number().multipleOf(0.01), numbers],
    length: [z.string().min(1).max(3), texts],
    startsWith: [z.string().startsWith('a.'), texts],
    affixes: [z.string().startsWith('a').endsWith('b').includes('.'), texts],
    noSpace: [z.string().regex(/^\S+$/), texts],
    dot: [z.string().regex(/^.{1,2048}$/), texts],
    han: [z.string().regex(/^[\u4e00-\u9fa5]+$/), texts],
    letters: [z.string().regex(/^\p{L}+$/u), texts],
    password: [z.string().regex(/^(?=.*[A-Z])(?=.*\d)[\w-.]{8,}$/), texts],
    anyCase: [z.string().regex(/^a$/i), ['a', 'A']],
    email: [z.string().email(), emails],
    url: [z.string().url(), urls],
    uuid: [z.string().uuid(), uuids],
    datetime: [z.string().datetime(), instants],
    offset: [z.string().datetime({ offset: true }), withOffsets],
    date: [z.string().date(), dates],
    time: [z.string().time(), times],
    duration: [z.string().duration(), durations],
    base64: [z.string().base64(), encoded],
    emoji: [z.string().emoji(), emoji],
    cuid: [z.string().cuid(), ids],
    cuid2: [z.string().cuid2(), ids],
    ulid: [z.string().ulid(), ids],
    nanoid: [z.string().nanoid(), ids],
    array: [z.array(z.string()).min(1).max(2), [...anyType, ['a', 'b', 'c']]],
    tuple: [z.tuple([z.string(), z.number()]), [['a', 1], [1, 'a'], ['a'], ['a', 1, 2]]],
    rest: [z.tuple([z.string()]).rest(z.number()), [['a'], ['a', 1, 2], ['a', 'b'], [1]]],
    record: [z.record(z.string(), z.number()), [...anyType, { a: 'x' }]],
    keys: [z.record(z.string().regex(/^(?!_)\w+$/), z.number()), [{ a: 1 }, { _a: 1 }, { 'a b': 1 }]],
    strict: [point, [{ x: 1 }, { x: 1, y: 1 }, {}]],
    loose: [point.passthrough(), [{ x: 1 }, { x: 1, y: 1 }, {}]],
    catchall: [point.catchall(z.string()), [{ x: 1, y: 'a' }, { x: 1, y: 1 }]],
    reused: [z.object({ from: point, to: point.default({ x: 0 }) }), [{ from: { x: 1 } }, { from: { x: 1 }, to: { x: 'a' } }, { to: { x: 1 } }]],
    both: [z.intersection(z.object({ a: z.number() }), z.object({ b: z.string() })), [{ a: 1, b: 'a' }, { a: 1 }, { b: 'a' }]],
    tagged: [
      z.discriminatedUnion('kind', [z.object({ kind: z.literal('a'), n: z.number() }), z.object({ kind: z.literal('b') })]),
      [{ kind: 'a', n: 1 }, { kind: 'a' }, { kind: 'b' }, { kind: 'c' }],
    ],
    tree: [tree, [{ name: 'a', children: [{ name: 'b', children: [] }] }, { name: 'a', children: [{ name: 1 }] }]],
  }
}

const in3 = {
  ...inBoth(z3),
  anyDomain: [z3.string().email(), ['ann@localhost']],
  utc: [z3.string().datetime(), ['2026-01-01T10:00:00+02:00']],
  local: [z3.string().datetime({ local: true }), ['2026-01-01T10:00:00']],
  stripped: [z3.object({}), [{ a: 1 }]],
  ip: [z3.string().ip(), addresses],
  cidr: [z3.string().cidr({ version: 'v4' }), networks],
}

const in4 = {
  ...inBoth(z4),
  strictEmail: [z4.email(), [...emails, 'ann@localhost', 'ann.@example.com', 'é@example.com']],
  hostname: [z4.hostname(), ['example.com', 'localhost', 'example.com.', '-a.com', 'a_b.com', 'a'.repeat(64) + '.com', 'a.'.repeat(130) + 'com', '']],
  utc: [z4.iso.datetime(), withOffsets],
  local: [z4.iso.datetime({ local: true }), withOffsets],
  ipv4: [z4.ipv4(), addresses],
  ipv6: [z4.ipv6(), addresses],
  cidr: [z4.cidrv4(), networks],
  phone: [z4.e164(), ['+14155552671', '4155552671', '+1 415']],
  hex: [z4.hex(), ['00ff', '0g']],
  lowercase: [z4.string().lowercase(), texts],
  template: [z4.templateLiteral([z4.number(), z4.enum(['px', 'em'])]), ['1px', '-1.5em', 'px', '1pt']],
  int32: [z4.int32(), numbers],
  looseKeys: [z4.looseRecord(z4.string().regex(/^(?!_)\w+$/), z4.number()), [{ a: 1 }, { a: 'x' }, { _a: 'x' }]],
}

// The options are those of the TypeScript SDK.
const generators = {
  'zod 3': [z3, in3, type => zodToJsonSchema(type, { strictUnions: true, pipeStrategy: 'input' })],
  'zod 4, draft-07': [z4, in4, type => z4.toJSONSchema(type, { target: 'draft-7', io: 'input' })],
  'zod 4, 2020-12': [z4, in4, type => z4.toJSONSchema(type, { io: 'input' })],
}

const cases = Object.entries(generators).flatMap(([generator, [z, rows, schemaOf]]) =>
  Object.entries(rows).map(([name, [type, values]]) => {
    const input = z.object({ value: type })
    const calls = values.map(value => ({ arguments: JSON.parse(JSON.stringify({ value })) }))
    return { generator, name, schema: schemaOf(input), calls: calls.map(call => ({ ...call, good: input.safeParse(call.arguments).success })) }
  }))
console.log(JSON.stringify(cases))

// Package mcpmw puts a policy in front of MCP tool calls.
//
// A [Guard] is the one place where a call is admitted. It asks the policy what
// must hold and what the call costs, obtains an approval if one is needed,
// charges the counters and hands out a [Ticket], which is settled when the tool
// has finished. Anything that goes wrong on the way refuses the call with a
// [Violation].
//
// Most programs reach the guard through an adapter: packages gosdk and mcpgo
// for the two Go SDKs, [Guard.HTTP] and [Guard.Stdio] for any server, or [Wrap]
// for a plain function. [Guard.Admit] and [Guard.FilterList] are all it takes
// to write another.
//
// # Writing an adapter
//
// Give [Guard.Admit] the very bytes that the tool will decode, and settle the
// ticket before the result leaves. Send the agent only [Violation.Reply], since the
// violation's own fields tell a hidden tool from an unlisted one. The rest is
// optional:
//
//   - Lists: pass each page to [Guard.FilterPage], and mark it "private". Send
//     list_changed from [Guard.OnPolicyChange].
//   - Rules on results: pass [CanJudgeResults], and do what [Ticket.JudgesResult]
//     asks. If a result cannot be encoded or redacted, call [Ticket.Withhold].
//   - Resources and prompts: if [Guard.Governs] their kind, admit them with that
//     Kind, and subscriptions and completions with CheckOnly too.
//   - Rules on definitions: keep a [Catalogue] for each server, and pass
//     [ListWith].
//   - Tools that ask for input: call [Ticket.Continue] instead of Done, and pass
//     the next request's state with [Resume].
//   - Asking the client's user: pass [AskByElicitation] or [AskByRoundTrip], and
//     [WaitSlots] if the server has a fixed pool of workers.
//   - A call that the server turned away: settle it as [NotRun].
//   - Refusals of your own: call [Guard.Refuse], so that they are audited.
//
// # Messages that HTTP and Stdio refuse
//
// The rest of this overview is about [Guard.HTTP] and [Guard.Stdio], the wrappers.
// A legacy client is one that speaks a revision before 2026-07-28.
//
// These never reach the server, in shadow mode either, and are audited as
// invalid_call:
//
//   - Anything but one JSON-RPC message in valid UTF-8. That includes batches,
//     which only revision 2025-03-26 had.
//   - A message that can be read in two ways. It repeats id, method, params, name
//     or arguments, or has one in another letter case; it has a method beside a
//     result or an error; its method is spelled like Tools/Call; or, over stdio, it
//     has a carriage return inside a line.
//   - A request that must be judged and has no id or no name, and a cancellation
//     whose requestId is not a valid id. A valid id is a string of at most 1,024
//     bytes, or an integer below 2^53 in magnitude with no exponent.
//   - An id that is still in flight on the same connection or session. The ids 1
//     and "1" count as the same.
//
// A refused request is answered under its own id, and a refused notification gets
// no JSON-RPC reply. A refused call gets a tool result with isError. It gets a
// JSON-RPC error instead, with the violation as its data, if it has params.task
// (-32600) or a requestState that the guard did not issue (-32602).
//
// A list from the server that cannot be filtered is replaced by a JSON-RPC error,
// and reported to [WithErrorHandler].
//
// # Messages that they tolerate
//
//   - A byte-order mark before a message is removed.
//   - A response may have null for its method, params or error.
//   - The server may send a batch, or return the id 1 as "1" or 1.0. These are read
//     as clients read them.
//   - An event that is not JSON-RPC, such as a keep-alive, passes unless it could
//     hide a list.
//   - When a wrapper lists the tools itself, it follows an empty nextCursor until
//     that brings an error or no new name. After HTTP 202, it awaits the list on
//     the session's GET stream.
//
// # Messages that they change or add
//
// Apart from results that a rule reads, and from the following, messages pass byte
// for byte.
//
//   - A filtered list loses its hidden items. Its cacheScope becomes "private", its
//     ttlMs is at most 30,000, and the server's capabilities say listChanged for
//     it. Any result that looks like such a list is filtered, since a server may
//     replay one on another stream.
//   - A resource that the policy governs gets the cacheScope "private". A
//     notification that a hidden resource was updated is dropped.
//   - Arguments that are null are removed.
//   - The tool's requestState travels inside the guard's, and is unwrapped before
//     the tool sees it.
//
// The wrappers send three messages of their own. A client's message that names one
// of their ids goes no further.
//
//   - They send tools/list when the policy needs a definition that is not cached.
//     It carries the call's headers and _meta, and its id has the type of the
//     call's: 1,024 integers between 2^30 and 2^31 are reserved for this at random.
//     If the server answers with HTTP 401, 403, 404 or 429, or the error -32020 or
//     -32022, the client gets that answer. If the list takes over 10 seconds, as it
//     may while a single-threaded server runs a long call, the call is unavailable.
//   - They send elicitation/create to ask for an approval, if a legacy client
//     declared forms at initialize. Over HTTP this needs a known session. The
//     question goes on the call's own stream, and only that grant and session can
//     answer.
//   - They send list_changed for each filtered list when the policy changes. A
//     legacy client gets it over stdio or on its GET stream or, if the server
//     refused that stream with 405, ahead of the session's next reply. A client
//     with neither a stream nor a session cannot be told. A subscription that asks
//     for it gets it even if the server did not agree, and stays open if the server
//     agreed to nothing or lacks subscriptions/listen.
//
// # Results on the wire
//
// While the policy has a result rule, every response must be tied to its request.
// One that cannot be is replaced by a JSON-RPC error with the code "withheld".
//
//   - A response on a resumed stream, or over HTTP+SSE, is judged once as its
//     request's, if the session is known.
//   - A task's result, error or status is judged as its call's, for the same grant
//     and session at the same wrapper. Other tasks are left out of tasks/list.
//   - A reply to a judged call that is not JSON-RPC, such as an error page, is
//     withheld, and keeps its error status. An event that is not JSON-RPC is
//     dropped.
//   - A notification or a request from the server is redacted by the rules of the
//     call that its stream or progressToken names. If it may belong to another
//     judged call, or comes on a GET stream, it gets the redactions of every rule.
//
// Tasks and unanswered requests are remembered for an hour after their last use.
// Each takes 2 KiB of its grant's [Budget], and a judged call takes twice its own
// size too. The id of a judged call that went unanswered cannot be used again in
// its session or connection, since the result may still come under it.
//
// # How the wrappers settle a call
//
// A result with isError, or a JSON-RPC error, is [Failed]. The outcome is
// [Unknown], and the call stays charged, in these cases:
//
//   - The client cancelled it, dropped the connection, closed its input or deleted
//     the session. Without a session, any caller's cancellation of the same id
//     counts, because some servers act on it.
//   - The error says that the call was cancelled or timed out (-32800, -32001), or
//     comes with HTTP 408 or a status above 500.
//   - Over stdio, the error has an id under which the client has also sent a
//     response. It may be a complaint about that response.
//   - The result is a task handle, is withheld, or arrives only on a resumed
//     stream.
//   - The id was cancelled or left unanswered earlier in the session, so the
//     response may be another request's. Such a call cannot be continued either.
//     These ids are kept in 6 KiB, so after thousands of them a fresh string id is
//     now and then taken for one.
//
// The outcome is [NotRun], so that the client can retry, in these cases:
//
//   - The call was cancelled, or the connection ended, before it was sent.
//   - The error is -32022, and its data.supported lacks the version of the call.
//   - The HTTP status is 400, with -32020 or with an error that has no id.
//   - The HTTP status is 401, 405, 415 or 429, or 403 with a WWW-Authenticate
//     challenge.
//   - The HTTP status is 404 and the request has a session, unless the error is
//     -32601 or the wrapper was passing on a DELETE meanwhile.
//
// So a tool must not answer with -32020 or -32022 after it has had an effect. The
// protocol reserves both.
package mcpmw

package policy

// parts is a set of the things that a rule can hold besides require and deny_if.
// Most rules hold few, and a call is spared the checks for the others.
type parts uint8

const (
	withRefusal parts = 1 << iota // the action hide or deny
	withPin
	withSchema // validate_args, or a schema condition
	withRecords
	withForwards
	withLimits
	withApproval
	withThrottle
)

func (p parts) lack(part parts) bool { return p&part == 0 }

func partsOf(r *rule) (found parts) {
	note := func(part parts, held bool) {
		if held {
			found |= part
		}
	}
	note(withRefusal, r.action == Hide || r.action == Deny)
	note(withPin, r.pin != "")
	note(withSchema, r.validateArgs || len(r.schemas) > 0)
	note(withRecords, len(r.records) > 0)
	note(withForwards, r.forwards != nil)
	note(withLimits, len(r.limits) > 0)
	note(withApproval, r.action == RequireApproval || len(r.approvalIf) > 0)
	note(withThrottle, r.throttles != nil)
	return found
}

package operator

// An Outcome is a truth value. They are ordered so that min is "and" and max is
// "or", both for the value as it is written and for all its readings together.
type Outcome int8

// The outcomes. The two "as written" hold for the value as it stands, and may
// not for what some servers make of it. They can refuse a call, but not admit one.
const (
	False Outcome = iota - 2
	FalseAsWritten
	Undecidable
	TrueAsWritten
	True
)

// Of returns True or False.
func Of(holds bool) Outcome {
	if holds {
		return True
	}
	return False
}

// Not swaps true and false.
func (o Outcome) Not() Outcome { return -o }

// Doubted turns True and False into their "as written" forms.
func (o Outcome) Doubted() Outcome { return min(max(o, FalseAsWritten), TrueAsWritten) }

// AsWritten returns True, False or Undecidable, for the value as it stands.
func (o Outcome) AsWritten() Outcome { return 2 * o.Doubted() }

// Certain returns True or False if all readings agree, and else Undecidable.
func (o Outcome) Certain() Outcome { return o / 2 * 2 }

func (o Outcome) String() string {
	return [...]string{"false", "undecidable", "true"}[o.Certain()/2+1]
}

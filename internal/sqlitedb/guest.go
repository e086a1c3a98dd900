package sqlitedb

import (
	"cmp"
	"context"
	"errors"

	"github.com/toolbailiff/bailiff/internal/deadline"
)

// maxGuests keeps a transaction short, since other processes wait for it.
const maxGuests = 32

var errHostPanicked = errors.New("a write in the same transaction panicked")

// A guest is a write that runs in the transaction of another.
type guest struct {
	body      func(*Tx) error
	err       error // of body
	committed chan error
}

// wait returns nil once the guest's changes are on the disk.
func (g *guest) wait(ctx context.Context) error {
	outcome, err := deadline.Await(ctx, g.committed)
	return cmp.Or(err, outcome)
}

// host runs body and then the guests that are waiting, in one transaction.
func (tx *Tx) host(begin string, body func(*Tx) error, waiting <-chan *guest) (err error) {
	var guests []*guest
	err = errHostPanicked
	defer func() {
		for _, g := range guests {
			g.committed <- cmp.Or(g.err, err)
		}
	}()
	return tx.run(begin, func() error {
		err := body(tx)
		for err == nil && len(guests) < maxGuests {
			select {
			case g := <-waiting:
				guests = append(guests, g)
				err = tx.serve(g)
			default:
				return nil
			}
		}
		return err
	})
}

// serve runs a guest's body, and undoes it alone if it fails. It fails itself
// only if the whole transaction is lost.
func (tx *Tx) serve(g *guest) error {
	if _, err := tx.Exec("SAVEPOINT guest"); err != nil {
		return err
	}
	if g.err = g.body(tx); g.err != nil {
		if _, err := tx.Exec("ROLLBACK TO guest"); err != nil {
			return errors.Join(g.err, err)
		}
	}
	_, err := tx.Exec("RELEASE guest")
	return err
}

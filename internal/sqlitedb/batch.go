package sqlitedb

import (
	"cmp"
	"context"
	"errors"

	"github.com/toolbailiff/bailiff/internal/deadline"
)

// maxBatch keeps a transaction short, since other processes wait for it.
const maxBatch = 32

var errBatchPanicked = errors.New("a write in the same transaction panicked")

// A write can run in the transaction of another, to share its commit.
type write struct {
	body      func(*Tx) error
	err       error // of body
	committed chan error
}

// wait returns nil once the write's changes are on the disk.
func (w *write) wait(ctx context.Context) error {
	outcome, err := deadline.Await(ctx, w.committed)
	return cmp.Or(err, outcome)
}

// runBatch runs body and then the writes that are waiting, in one transaction.
func (tx *Tx) runBatch(begin string, body func(*Tx) error, waiting <-chan *write) (err error) {
	var batch []*write
	err = errBatchPanicked
	defer func() {
		for _, w := range batch {
			w.committed <- cmp.Or(w.err, err)
		}
	}()
	return tx.run(begin, func() error {
		err := body(tx)
		for err == nil && len(batch) < maxBatch {
			select {
			case w := <-waiting:
				batch = append(batch, w)
				err = tx.runJoined(w)
			default:
				return nil
			}
		}
		return err
	})
}

// runJoined runs a write's body, and undoes it alone if it fails. It fails itself
// only if the whole transaction is lost.
func (tx *Tx) runJoined(w *write) error {
	if _, err := tx.Exec("SAVEPOINT write"); err != nil {
		return err
	}
	if w.err = w.body(tx); w.err != nil {
		if _, err := tx.Exec("ROLLBACK TO write"); err != nil {
			return errors.Join(w.err, err)
		}
	}
	_, err := tx.Exec("RELEASE write")
	return err
}

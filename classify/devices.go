package classify

import (
	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

// withDevices raises a change to execute if it is done to a device or a screen:
// "Mute the speakers", "Boost the heating". Keeping records of one is still a write.
func (d *definition) withDevices(f sign) sign {
	if f.category != policy.Write || f.verb.Is(lexicon.Records) {
		return f
	}
	opening := head(d.context, len(d.name.words)+maxObjectWords+leadWords)
	if device, ok := find(opening, lexicon.Hardware); ok && !has(d.name.words, lexicon.Paperwork) {
		return sign{category: policy.Execute, because: f.because + " and the definition speaks of " + quote(device.Text)}
	}
	return f
}

package detect

import "strings"

// card finds a payment card's number: in one piece or in groups, in the range
// of a network, and with the right check digit.
func (s *scanner) card(start int) {
	const firstGroup, shortestGroup, longestGroup, fewest, most = 4, 3, 6, 13, 19
	if s.at(start-1) == '.' && digit.has(s.at(start-2)) {
		return // a fraction
	}
	digits, found := make([]byte, 0, most), 0
	for at := start; ; {
		end := skip(s.upTo(at+most+1), at, digit)
		size := end - at
		if len(digits)+size > most || at > start && size > longestGroup || letter.has(s.at(end)) {
			break
		}
		digits = append(digits, s.text[at:end]...)
		fraction := s.at(end) == '.' && digit.has(s.at(end+1))
		if len(digits) >= fewest && !fraction && isIssued(digits) && passesLuhn(digits) {
			found = end
		}
		separated := (s.at(end) == ' ' || s.at(end) == '-') && digit.has(s.at(end+1))
		if !separated || size < shortestGroup || at == start && size != firstGroup {
			break
		}
		at = end + 1
	}
	if found > 0 {
		s.found(Card, start, found)
	}
}

// cardRanges give the first four digits of the networks' numbers, and their lengths.
var cardRanges = [...]struct {
	first, last  string
	fewest, most int
}{
	{"2200", "2204", 16, 19}, // Mir
	{"2221", "2720", 16, 16}, // Mastercard
	{"3000", "3059", 14, 16}, // Diners Club
	{"3400", "3499", 15, 15}, // American Express
	{"3528", "3589", 16, 19}, // JCB
	{"3600", "3699", 14, 16}, // Diners Club
	{"3700", "3799", 15, 15}, // American Express
	{"3800", "3999", 14, 16}, // Diners Club
	{"4000", "4999", 13, 13}, // Visa
	{"4000", "4999", 16, 16},
	{"4000", "4999", 19, 19},
	{"5000", "5899", 16, 16}, // Mastercard, Maestro
	{"6000", "6999", 16, 19}, // Discover, UnionPay, Maestro, RuPay
	{"8100", "8299", 16, 16}, // UnionPay, RuPay
}

func isIssued(digits []byte) bool {
	for _, r := range &cardRanges {
		if r.fewest <= len(digits) && len(digits) <= r.most && r.first <= string(digits[:4]) && string(digits[:4]) <= r.last {
			return true
		}
	}
	return false
}

func passesLuhn(digits []byte) bool {
	sum := 0
	for i, d := range digits {
		n := int(d - '0')
		if (len(digits)-i)%2 == 0 {
			n = n*2%10 + n*2/10
		}
		sum += n
	}
	return sum%10 == 0
}

// ibanLengths holds the length of each country's IBAN, from the ISO 13616 registry.
var ibanLengths = func() map[[2]byte]int {
	lengths := map[[2]byte]int{}
	for length, countries := range map[int]string{
		15: "no", 16: "be", 18: "dk fi fk fo gl nl sd", 19: "mk si", 20: "at ba ee kz lt lu mn xk", 21: "ch hr li lv",
		22: "bg bh cr de gb ge ie me rs va", 23: "ae gi il iq om so tl", 24: "ad cz es md pk ro sa se sk tn vg",
		25: "ly pt st", 26: "is tr", 27: "bi dj fr gr it mc mr sm", 28: "al az by cy do gt hn hu lb ni pl sv",
		29: "br eg ps qa ua", 30: "jo kw mu ye", 31: "mt sc", 32: "lc", 33: "ru",
	} {
		for country := range strings.FieldsSeq(countries) {
			lengths[[2]byte{country[0], country[1]}] = length
		}
	}
	return lengths
}()

// iban finds an account number of its country's length with the right check digits.
func (s *scanner) iban(start int) {
	const longest, head = 34, 4 // the head is the country and the check digits
	length := ibanLengths[[2]byte{lower(s.text[start]), lower(s.text[start+1])}]
	if length == 0 || !digit.has(s.text[start+3]) {
		return
	}
	number, end := make([]byte, 0, longest), start
	for ; len(number) < length; end++ {
		if c := s.at(end); c == ' ' || c == '-' {
			end++
		}
		if !alnum.has(s.at(end)) {
			return
		}
		number = append(number, s.text[end])
	}
	hash := hex.hasAll(number) && small.hasAny(number[head:])
	if !alnum.has(s.at(end)) && !hash && mod97(mod97(0, number[head:]), number[:head]) == 1 {
		s.found(IBAN, start, end)
	}
}

// mod97 carries a remainder on through text, in which A is 10 and Z is 35.
func mod97(remainder int, text []byte) int {
	for _, c := range text {
		if digit.has(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(lower(c)-'a') + 10) % 97
		}
	}
	return remainder
}

package format

const (
	keyTableBits = 10
	keyTableSize = 1 << keyTableBits
	// keySize is what a key must be shorter than, to be remembered.
	keySize = 32
	// keySpread is the multiplier of the table's hash.
	keySpread = 0x1e3779b97f4a7c15
)

// keyTarget is where a key's value goes.
type keyTarget struct {
	// slot is recordSlot, which is 0, only in an entry that is empty.
	slot int32
	// known says that the key names a column, and exact that it does so letter for letter.
	known, exact bool
}

// keyEntry holds a key padded with zeros, which no key contains.
type keyEntry struct {
	words  [keySize / 8]uint64
	target keyTarget
}

// keyTable remembers what keys mean. It is a hash table with linear probing,
// which the assembly also reads, and is emptied when it is half full.
type keyTable struct {
	entries [keyTableSize]keyEntry
	used    int
	names   *Names
	slots   []int32
}

// keyMasks, from keySize-n on, keeps the first n bytes of a key.
var keyMasks = func() (masks [2 * keySize]byte) {
	for i := range keySize {
		masks[i] = 0xff
	}
	return masks
}()

func (k *keyTable) find(g *group, key cell) keyTarget {
	size := key.end - key.start
	if size >= keySize {
		return k.resolve(g, key)
	}
	text, mask := g.data[key.start:key.start+keySize], keyMasks[keySize-size:][:keySize]
	w0, w1 := word(text, 0)&word(mask, 0), word(text, 8)&word(mask, 8)
	w2, w3 := word(text, 16)&word(mask, 16), word(text, 24)&word(mask, 24)
	for i := (w0 + w2 + 31*(w1+w3)) * keySpread >> (64 - keyTableBits); ; i++ {
		entry := &k.entries[i%keyTableSize]
		if entry.target.slot == recordSlot {
			if k.used++; k.used > keyTableSize/2 {
				clear(k.entries[:])
				k.used = 0
				return k.resolve(g, key)
			}
			*entry = keyEntry{[...]uint64{w0, w1, w2, w3}, k.resolve(g, key)}
		}
		if (entry.words[0]^w0)|(entry.words[1]^w1)|(entry.words[2]^w2)|(entry.words[3]^w3) == 0 {
			return entry.target
		}
	}
}

func (k *keyTable) resolve(g *group, key cell) keyTarget {
	if name, err := g.text(key); err == nil {
		if column, exact := k.names.Find(name); column >= 0 {
			return keyTarget{k.slots[column], true, exact}
		}
	}
	return keyTarget{slot: discardSlot}
}

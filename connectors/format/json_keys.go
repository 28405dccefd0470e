package format

// keyTarget is where a key's value goes.
type keyTarget struct {
	slot int32
	// known says that the key names a column, and exact that it does so letter for letter.
	known, exact bool
}

const (
	keyCacheBits = 8
	// maxCachedKey is the length of the longest key that the cache holds.
	maxCachedKey = 16
)

// keyCache remembers what short keys mean, so that a look-up compares two words.
type keyCache struct {
	names   *Names
	slots   []int32
	entries [1 << keyCacheBits]struct {
		words  [2]uint64
		target keyTarget
	}
}

func (k *keyCache) find(g *group, key cell) keyTarget {
	size := uint(key.end - key.start)
	if size-1 >= maxCachedKey {
		return k.resolve(g, key)
	}
	// A key holds no NUL byte, so padding with zeros keeps keys apart.
	words := [2]uint64{
		word(g.data, int(key.start)) & (1<<(8*size) - 1),
		word(g.data, int(key.start)+8) & (1<<(8*(max(size, 8)-8)) - 1),
	}
	const spread = 0x9e3779b97f4a7c15
	home := (words[0] + 31*words[1]) * spread >> (64 - keyCacheBits)
	entry := &k.entries[home]
	if entry.words == words {
		return entry.target
	}
	// A key has two places, so that a pair which collide do not evict each other.
	if other := &k.entries[home^1]; other.words == words {
		return other.target
	} else if entry.words[0] != 0 {
		entry = other
	}
	entry.words, entry.target = words, k.resolve(g, key)
	return entry.target
}

func (k *keyCache) resolve(g *group, key cell) keyTarget {
	if name, err := g.text(key); err == nil {
		if column, exact := k.names.Find(name); column >= 0 {
			return keyTarget{k.slots[column], true, exact}
		}
	}
	return keyTarget{slot: discardSlot}
}

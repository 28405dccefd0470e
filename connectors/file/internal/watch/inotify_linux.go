package watch

import (
	"bytes"
	"encoding/binary"
	"os"
	"path"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/freshet-sql/freshet/sql/sqlerr"
)

const events = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_MOVED_TO |
	unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR

// hub is the process's one inotify instance, of which a user may have only 128.
// It is open while any folder is watched.
var hub struct {
	sync.Mutex
	file *os.File
	fd   int
	// folders holds, by watch descriptor, each watcher's name for the folder.
	folders map[int32]map[*Watcher]string
	buffer  [64 << 10]byte
}

// Add watches the folder at osPath, but not those in it. Its files are reported under name.
func (w *Watcher) Add(osPath, name string) error {
	hub.Lock()
	defer hub.Unlock()
	if hub.file == nil {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil {
			return err
		}
		hub.file, hub.fd, hub.folders = os.NewFile(uintptr(fd), "inotify"), fd, map[int32]map[*Watcher]string{}
		go func(file *os.File) { _ = listen(file) }(hub.file) // it fails when the file is closed
	}
	descriptor, err := unix.InotifyAddWatch(hub.fd, osPath, events)
	if err != nil {
		return err
	}
	if hub.folders[int32(descriptor)] == nil {
		hub.folders[int32(descriptor)] = map[*Watcher]string{}
	}
	hub.folders[int32(descriptor)][w] = name
	return nil
}

// Close stops the watcher.
func (w *Watcher) Close() {
	var unused *os.File
	hub.Lock()
	for descriptor, watchers := range hub.folders {
		if delete(watchers, w); len(watchers) == 0 {
			_, _ = unix.InotifyRmWatch(hub.fd, uint32(descriptor)) // the folder may be gone
			delete(hub.folders, descriptor)
		}
	}
	if len(hub.folders) == 0 {
		unused, hub.file = hub.file, nil
	}
	hub.Unlock()
	if unused != nil {
		_ = unused.Close() // outside the lock, since it waits for listen
	}
}

// listen drains the queue whenever it has events.
func listen(file *os.File) (err error) {
	defer sqlerr.Recover(&err)
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Read(func(uintptr) bool {
		catchUp()
		return false
	})
}

// catchUp hands every queued event to its watchers.
func catchUp() {
	hub.Lock()
	defer hub.Unlock()
	for hub.file != nil {
		n, err := unix.Read(hub.fd, hub.buffer[:])
		if err != nil || n <= 0 {
			return
		}
		for rest := hub.buffer[:n]; len(rest) > 0; {
			descriptor, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			dispatch(descriptor, mask, string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")))
			rest = rest[end:]
		}
	}
}

func dispatch(descriptor int32, mask uint32, entry string) {
	if mask&unix.IN_Q_OVERFLOW != 0 {
		for _, watchers := range hub.folders {
			for w := range watchers {
				w.lose()
			}
		}
	}
	for w, folder := range hub.folders[descriptor] {
		w.handle(mask, folder, entry)
	}
	if mask&unix.IN_IGNORED != 0 {
		delete(hub.folders, descriptor)
	}
}

func (w *Watcher) handle(mask uint32, folder, entry string) {
	name := path.Join(folder, entry)
	switch {
	case mask&(unix.IN_DELETE_SELF|unix.IN_MOVE_SELF|unix.IN_UNMOUNT) != 0:
		w.lose()
	case entry == "" || !w.wanted(name, mask&unix.IN_ISDIR != 0):
	case mask&unix.IN_MODIFY != 0:
		w.note(name, Writing)
	case mask&(unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO) != 0:
		w.note(name, Finished)
		w.wake()
	default:
		w.note(name, Touched)
		w.wake()
	}
}

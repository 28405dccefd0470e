package copydata

import (
	"encoding/binary"
	"io"
	"slices"
)

// readBytes appends the next bytes of binary data to scratch, and returns them.
func (d *Decoder) readBytes(size int) ([]byte, error) {
	if err := d.grow(size); err != nil {
		return nil, err
	}
	start := len(d.scratch)
	d.scratch = slices.Grow(d.scratch, size)[:start+size]
	_, err := io.ReadFull(d.in, d.scratch[start:])
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return nil, badFormat("unexpected EOF in COPY data")
	}
	return d.scratch[start:], err
}

func (d *Decoder) readSignature() error {
	if signature, err := d.in.Peek(len(binarySignature)); err != nil && err != io.EOF {
		return err
	} else if string(signature) != binarySignature {
		return badFormat("COPY file signature not recognized")
	}
	header, err := d.readBytes(len(binarySignature) + 8)
	if err != nil {
		return err
	}
	header = header[len(binarySignature):]
	if criticalFlags := binary.BigEndian.Uint16(header); criticalFlags != 0 {
		return badFormat("unrecognized critical flags in COPY file header")
	}
	_, err = d.readBytes(int(binary.BigEndian.Uint32(header[4:])))
	return err
}

// readTuple reads a row of the binary format. The trailer is optional, as in PostgreSQL.
func (d *Decoder) readTuple() error {
	if _, err := d.in.Peek(1); err != nil {
		return err
	}
	head, err := d.readBytes(2)
	if err != nil {
		return err
	}
	count := int(int16(binary.BigEndian.Uint16(head)))
	if count == -1 {
		if _, err := d.in.Peek(1); err != nil {
			return err
		}
		return badFormat("received copy data after EOF marker")
	}
	if count != len(d.Columns) {
		return badFormat("row field count is %d, expected %d", count, len(d.Columns))
	}
	for range count {
		field, err := d.readField()
		if err != nil {
			return err
		}
		d.fields = append(d.fields, field)
	}
	return nil
}

func (d *Decoder) readField() ([]byte, error) {
	head, err := d.readBytes(4)
	if err != nil {
		return nil, err
	}
	switch size := int32(binary.BigEndian.Uint32(head)); {
	case size == -1:
		return nil, nil
	case size < 0:
		return nil, badFormat("invalid field size")
	default:
		return d.readBytes(int(size))
	}
}

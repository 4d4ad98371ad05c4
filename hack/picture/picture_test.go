package main

import (
	"encoding/xml"
	"slices"
	"testing"
)

func TestThePictureShowsWhatOneStepLeftOnTheScreen(t *testing.T) {
	screen, err := replay("# One\r\nbefore\r\n\r\n# Two\r\nwaiting\r\n  for a Pod\r\n\x1b[2A\x1b[J\x1b[31m- <a>\x1b[0m & b, wrapped\r\n\r\n# Three\r\n", 11)
	if err != nil {
		t.Fatal(err)
	}
	type text struct {
		Plain  string `xml:",chardata"`
		Styled string `xml:"tspan"`
	}
	var drawn struct {
		Lines []text `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(svg(step(screen, "# Two"))), &drawn); err != nil {
		t.Fatal(err)
	}
	if want := []text{{Plain: "# Two"}, {Plain: " & b, ", Styled: "- <a>"}, {Plain: "wrapped"}}; !slices.Equal(drawn.Lines, want) {
		t.Errorf("got %q, want %q", drawn.Lines, want)
	}
}

func TestAnUnknownControlSequenceIsAnError(t *testing.T) {
	for _, output := range []string{"\x1b[35mmagenta\r\n", "\x1b[2Kerased\r\n", "over\rwritten\r\n"} {
		if _, err := replay(output, columns); err == nil {
			t.Errorf("%q was drawn", output)
		}
	}
}

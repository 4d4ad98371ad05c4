package manifest

import "strings"

// Nearest returns the choice that a word is most likely a slip for, if any is close enough to suggest.
func Nearest(word string, choices []string) (nearest string, ok bool) {
	word = strings.ToLower(word)
	best := max(len(word)/3, 1) + 1
	for _, choice := range choices {
		if len(word)-len(choice) >= best || len(choice)-len(word) >= best {
			continue
		}
		if distance := editDistance(word, strings.ToLower(choice)); distance < best {
			nearest, best, ok = choice, distance, true
		}
	}
	return nearest, ok
}

// editDistance counts the bytes to add, drop, change or swap with their neighbour.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(row[j], previous[j+1], previous[j]) + 1
			if a[i] == b[j] {
				row[j+1] = previous[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

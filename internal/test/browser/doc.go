// Package browser tests the pages in headless Chromium. With
// HARNESS_TEST_SCREENSHOTS set to a folder, it leaves a picture of each there.
package browser

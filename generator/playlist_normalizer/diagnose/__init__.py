"""Read stored rows and judge them with the reference. These modules change nothing."""

from playlist_normalizer.cli import main

main()

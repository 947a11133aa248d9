"""What several readers share: finding files, splitting lines, images and class names."""

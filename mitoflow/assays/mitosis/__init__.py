"""The mitotic stage of every tracked cell in every frame, and how long each mitosis takes."""

"""What is concluded from a count beyond its classes: markers, dose curves and the verdict."""

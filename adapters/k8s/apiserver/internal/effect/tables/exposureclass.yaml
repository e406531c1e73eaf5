ExposureClass:
  scheduling: Steers the Shoots that name the class to certain Seeds.

ExposureClassScheduling:
  seedSelector: Added to the seedSelector of each new Shoot that names the class.
  tolerations: Added to the tolerations of each new Shoot that names the class.

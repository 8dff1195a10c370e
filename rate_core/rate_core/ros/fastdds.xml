<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's own shared-memory segment holds half a megabyte, less than one camera frame, and it asks whether a
     message was lost only every 3 s. A burst of images then overruns the segment and stalls for seconds. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_images</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="rate_participant" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_images</transport_id>
      </userTransports>
    </rtps>
  </participant>
  <publisher profile_name="rate_publisher" is_default_profile="true">
    <times>
      <heartbeatPeriod>
        <sec>0</sec>
        <nanosec>20000000</nanosec>
      </heartbeatPeriod>
    </times>
  </publisher>
</profiles>

<?xml version="1.0" encoding="UTF-8"?>
<!-- By default each slot of a Fast DDS queue keeps the size of the largest message that it ever
     held, so a queue of crops grows with every stall. These slots are freed once they are read. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="quick_discovery" is_default_profile="true">
    <rtps>
      <!-- A newcomer that misses one reply stays a stranger until the next announcement: 3 s by default. -->
      <builtin><discovery_config>
        <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
      </discovery_config></builtin>
    </rtps>
  </participant>
  <publisher profile_name="shrinking_publisher" is_default_profile="true">
    <historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>
    <qos><data_sharing><kind>OFF</kind></data_sharing></qos>
    <!-- One lost message holds up all that follow until the next heartbeat: 3 s by default. -->
    <times><heartbeatPeriod><sec>0</sec><nanosec>200000000</nanosec></heartbeatPeriod></times>
  </publisher>
  <subscriber profile_name="shrinking_subscriber" is_default_profile="true">
    <historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>
    <qos><data_sharing><kind>OFF</kind></data_sharing></qos>
  </subscriber>
</profiles>

// A speed baseline on stock ns-3: the flows of a connection matrix on a three-tier k-ary fat tree
// of 400 Gb/s and 1 us links, with 4,096-byte payloads, ECMP and DCTCP. An acknowledgement covers
// four packets. Routes come from coordinates, since ns-3's global routing searches a list for each
// packet and would make it look slower than it is.
#include <ns3/applications-module.h>
#include <ns3/core-module.h>
#include <ns3/internet-module.h>
#include <ns3/point-to-point-module.h>
#include <ns3/traffic-control-module.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <sys/resource.h>

using namespace ns3;

namespace
{

constexpr uint32_t PAYLOAD_BYTES = 4096;
constexpr uint32_t FIRST_HOST_ADDRESS = 0x0a000001;
constexpr uint32_t FIRST_SWITCH_ADDRESS = 0x0b000001;
constexpr uint16_t FIRST_PORT = 1024;
constexpr const char *LINK_RATE = "400Gbps";
constexpr const char *LINK_DELAY = "1us";

struct Flow {
    uint32_t source;
    uint32_t destination;
    uint64_t bytes;
    uint64_t received;
};

// The hosts beneath a node. Its interfaces are the loopback, those down, and those up.
struct Subtree {
    uint32_t first_host;
    uint32_t hosts_per_child;
    uint32_t children;
    uint32_t parents;
};

class TreeRouting : public Ipv4RoutingProtocol
{
  public:
    TreeRouting(Subtree subtree, uint32_t salt) : subtree_(subtree), salt_(salt)
    {
    }

    Ptr<Ipv4Route> RouteOutput(Ptr<Packet>, const Ipv4Header &header, Ptr<NetDevice>,
                               Socket::SocketErrno &error) override
    {
        error = Socket::ERROR_NOTERROR;
        return Route(header);
    }

    bool RouteInput(Ptr<const Packet> packet, const Ipv4Header &header, Ptr<const NetDevice>,
                    UnicastForwardCallback forward, MulticastForwardCallback,
                    LocalDeliverCallback deliver, ErrorCallback) override
    {
        if (subtree_.children == 0) {
            deliver(packet, header, 1);
        } else {
            forward(Route(header), packet, header);
        }
        return true;
    }

    void SetIpv4(Ptr<Ipv4> ipv4) override
    {
        ipv4_ = ipv4;
    }

    // clang-format off
    void NotifyInterfaceUp(uint32_t) override {}
    void NotifyInterfaceDown(uint32_t) override {}
    void NotifyAddAddress(uint32_t, Ipv4InterfaceAddress) override {}
    void NotifyRemoveAddress(uint32_t, Ipv4InterfaceAddress) override {}
    void PrintRoutingTable(Ptr<OutputStreamWrapper>, Time::Unit) const override {}
    // clang-format on

  private:
    Ptr<Ipv4Route> Route(const Ipv4Header &header) const
    {
        const uint32_t host = header.GetDestination().Get() - FIRST_HOST_ADDRESS;
        uint32_t link = (host - subtree_.first_host) / subtree_.hosts_per_child;
        if (link >= subtree_.children) {
            const uint32_t key[] = {header.GetSource().Get(), host, salt_};
            const uint32_t hash = Hash32(reinterpret_cast<const char *>(key), sizeof key);
            link = subtree_.children + hash % subtree_.parents;
        }
        const Ptr<Ipv4Route> route = Create<Ipv4Route>();
        route->SetDestination(header.GetDestination());
        route->SetGateway(Ipv4Address::GetZero());
        route->SetSource(ipv4_->GetAddress(1 + link, 0).GetLocal());
        route->SetOutputDevice(ipv4_->GetNetDevice(1 + link));
        return route;
    }

    Subtree subtree_;
    uint32_t salt_;
    Ptr<Ipv4> ipv4_;
};

void Configure()
{
    Time::SetResolution(Time::PS);
    Config::SetDefault("ns3::TcpL4Protocol::SocketType", StringValue("ns3::TcpDctcp"));
    Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(PAYLOAD_BYTES));
    Config::SetDefault("ns3::TcpSocket::DelAckCount", UintegerValue(4));
    Config::SetDefault("ns3::TcpSocket::DelAckTimeout", TimeValue(MicroSeconds(20)));
    // About one bandwidth-delay product, at the start and at most two.
    Config::SetDefault("ns3::TcpSocket::InitialCwnd", UintegerValue(150));
    Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(300 * PAYLOAD_BYTES));
    Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(300 * PAYLOAD_BYTES));
}

Ptr<Node> AddNode(Subtree subtree)
{
    const Ptr<Node> node = CreateObject<Node>();
    InternetStackHelper stack;
    stack.SetIpv6StackInstall(false);
    stack.SetRoutingHelper(Ipv4StaticRoutingHelper());
    stack.Install(node);
    node->GetObject<Ipv4>()->SetRoutingProtocol(CreateObject<TreeRouting>(subtree, node->GetId()));
    return node;
}

// Hosts are the first nodes, so a host's id is its number.
void Link(Ptr<Node> lower, Ptr<Node> upper, uint32_t host_count)
{
    PointToPointHelper cable;
    cable.SetDeviceAttribute("DataRate", StringValue(LINK_RATE));
    cable.SetDeviceAttribute("Mtu", UintegerValue(PAYLOAD_BYTES + 100));
    cable.SetChannelAttribute("Delay", StringValue(LINK_DELAY));
    cable.SetQueue("ns3::DropTailQueue", "MaxSize", StringValue("4p"));
    const NetDeviceContainer devices = cable.Install(lower, upper);
    TrafficControlHelper marking;
    marking.SetRootQueueDisc("ns3::RedQueueDisc", "UseEcn", BooleanValue(true), "UseHardDrop",
                             BooleanValue(false), "QW", DoubleValue(1), "MinTh", DoubleValue(50),
                             "MaxTh", DoubleValue(200), "MaxSize", StringValue("10000p"));
    marking.Install(devices);
    for (uint32_t end = 0; end < 2; end++) {
        const uint32_t id = devices.Get(end)->GetNode()->GetId();
        const Ptr<Ipv4> ipv4 = devices.Get(end)->GetNode()->GetObject<Ipv4>();
        const uint32_t interface = ipv4->AddInterface(devices.Get(end));
        const Ipv4Address address((id < host_count ? FIRST_HOST_ADDRESS : FIRST_SWITCH_ADDRESS) +
                                  id);
        ipv4->AddAddress(interface, Ipv4InterfaceAddress(address, Ipv4Mask("255.0.0.0")));
        ipv4->SetUp(interface);
    }
}

NodeContainer BuildTree(uint32_t half)
{
    const uint32_t pod_hosts = half * half;
    const uint32_t host_count = 2 * half * pod_hosts;
    NodeContainer hosts, leaves, spines, cores;
    for (uint32_t i = 0; i < host_count; i++) {
        hosts.Add(AddNode({i, 1, 0, 1}));
    }
    for (uint32_t i = 0; i < 2 * pod_hosts; i++) {
        leaves.Add(AddNode({i * half, 1, half, half}));
        spines.Add(AddNode({i / half * pod_hosts, half, half, half}));
    }
    for (uint32_t i = 0; i < pod_hosts; i++) {
        cores.Add(AddNode({0, pod_hosts, 2 * half, 1}));
    }
    for (uint32_t i = 0; i < host_count; i++) {
        Link(hosts.Get(i), leaves.Get(i / half), host_count);
    }
    for (uint32_t i = 0; i < host_count; i++) {
        Link(leaves.Get(i / half), spines.Get(i / pod_hosts * half + i % half), host_count);
    }
    for (uint32_t i = 0; i < host_count; i++) {
        Link(spines.Get(i / half), cores.Get(i % pod_hosts), host_count);
    }
    return hosts;
}

// Reads what `weft flows --write-matrix` writes, and returns k/2, or 0.
uint32_t ReadMatrix(const char *path, std::vector<Flow> &flows)
{
    std::FILE *file = std::fopen(path, "r");
    if (file == nullptr) {
        return 0;
    }
    uint32_t nodes = 0;
    uint32_t count = 0;
    if (std::fscanf(file, "Nodes %u Connections %u", &nodes, &count) == 2) {
        for (Flow flow{}; std::fscanf(file, "%u->%u id %*u start 0 size %" SCNu64, &flow.source,
                                      &flow.destination, &flow.bytes) == 3 &&
                          std::max(flow.source, flow.destination) < nodes;) {
            flows.push_back(flow);
        }
    }
    std::fclose(file);
    const auto half = static_cast<uint32_t>(std::lround(std::cbrt(nodes / 2.0)));
    const bool fits = count > 0 && count == flows.size() && count <= UINT16_MAX - FIRST_PORT;
    return fits && 2 * half * half * half == nodes ? half : 0;
}

void Receive(Flow *flow, std::vector<double> *fct_us, Ptr<const Packet> packet, const Address &)
{
    flow->received += packet->GetSize();
    if (flow->received == flow->bytes) {
        fct_us->push_back(Simulator::Now().ToDouble(Time::US));
    }
}

void StartFlow(const NodeContainer &hosts, Flow &flow, uint16_t port, std::vector<double> &fct_us)
{
    const InetSocketAddress address(Ipv4Address(FIRST_HOST_ADDRESS + flow.destination), port);
    const PacketSinkHelper sink("ns3::TcpSocketFactory", address);
    sink.Install(hosts.Get(flow.destination))
        .Get(0)
        ->TraceConnectWithoutContext("Rx", MakeBoundCallback(&Receive, &flow, &fct_us));
    BulkSendHelper source("ns3::TcpSocketFactory", address);
    source.SetAttribute("MaxBytes", UintegerValue(flow.bytes));
    source.SetAttribute("SendSize", UintegerValue(PAYLOAD_BYTES));
    source.Install(hosts.Get(flow.source));
}

} // namespace

int main(int argc, char **argv)
{
    std::vector<Flow> flows;
    const uint32_t half = argc == 2 ? ReadMatrix(argv[1], flows) : 0;
    if (half == 0) {
        std::fputs("expected one matrix from `weft flows --write-matrix`, of k^3/4 hosts\n",
                   stderr);
        return 2;
    }
    Configure();
    const NodeContainer hosts = BuildTree(half);
    std::vector<double> fct_us;
    uint64_t packets = 0;
    for (size_t i = 0; i < flows.size(); i++) {
        StartFlow(hosts, flows[i], static_cast<uint16_t>(FIRST_PORT + i), fct_us);
        packets += (flows[i].bytes + PAYLOAD_BYTES - 1) / PAYLOAD_BYTES;
    }
    Simulator::Run();
    if (fct_us.size() != flows.size()) {
        std::fprintf(stderr, "only %zu of %zu flows ended\n", fct_us.size(), flows.size());
        return 1;
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const double cpu_s =
        static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
        1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
    std::printf("data_packets,cpu_s,peak_rss_mib,fct_median_us,fct_max_us\n");
    std::printf("%" PRIu64 ",%.3f,%.1f,%.1f,%.1f\n", packets, cpu_s,
                static_cast<double>(usage.ru_maxrss) / 1024, fct_us[fct_us.size() / 2],
                fct_us.back());
    Simulator::Destroy();
    return 0;
}
